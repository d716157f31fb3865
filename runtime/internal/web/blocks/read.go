package blocks

import (
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/html/atom"

	"github.com/skrun/skrun/runtime/internal/web/dom"
)

// Lists and quotations that nest deeper than this are written at this depth.
const maxIndent, maxQuotes = 24, 4

// Read cuts a document into blocks. It leaves out each element that has one of the flags in skip.
func Read(doc *dom.Document, skip dom.Flag) *Page {
	p := &Page{
		Doc:    doc,
		Blocks: make([]Block, 0, len(doc.Nodes)/8),
		spans:  make([]span, 0, len(doc.Nodes)/4),
	}
	r := reader{Page: p, skip: skip, frames: make([]frame, 1, 64), tabs: pairTabs(doc)}
	for i := int32(dom.Body); int(i) < len(doc.Nodes); {
		r.leaveBefore(i)
		if r.visit(i) {
			i++
		} else {
			i = doc.Nodes[i].End
		}
	}
	r.leaveBefore(int32(len(doc.Nodes)))
	p.Words = make([]int32, len(doc.Nodes))
	for i := range p.Blocks {
		p.Words[p.Blocks[i].Node] += p.Blocks[i].Words
	}
	for i := len(doc.Nodes) - 1; i > 0; i-- {
		p.Words[doc.Nodes[i].Parent] += p.Words[i]
	}
	p.Zones = p.zones()
	return p
}

type reader struct {
	*Page
	skip   dom.Flag
	frames []frame
	tabs   tabs

	open   Block // the block being read, if it has spans
	depth  int   // of the frame of open.Node
	lowest int   // the least depth reached since the last span
	gap    gap
	owed   mark   // for the next span
	marker string // for the next block
	table  *grid
}

// A frame is an open element, with what its text inherits.
type frame struct {
	node, link int32
	list       int32 // the depth of the innermost list's frame
	number     int32 // of a numbered list's next item
	marks      mark
	level      uint8
	nesting
	breaks bool
}

func (r *reader) top() *frame { return &r.frames[len(r.frames)-1] }

// visit reads a node, and reports whether its children are still to be read.
func (r *reader) visit(i int32) bool {
	n := &r.Doc.Nodes[i]
	switch {
	case n.Is(r.skip):
		r.widen(edgeGap)
	case n.Is(dom.Text):
		r.addText(n.Data, 0)
	case n.Is(dom.Spoken):
		r.addLabel(r.spokenLabel(i))
	case n.Tag == atom.Br:
		r.lineBreak()
	case n.Tag == atom.Pre || n.Tag == atom.Code && r.isListing(i):
		r.readCode(i)
	case n.Tag == atom.Select:
		r.readPrices(i)
	case r.tabs.moved[i] || r.isTrim(i):
	case n.Tag == atom.Svg || n.End == i+1 && (r.table == nil || !isCell(r.tableTag(i))):
		r.addLabel(r.iconLabel(i))
		if n.Is(dom.Block) {
			r.breakBlock()
		}
	default:
		r.enter(i)
		return true
	}
	return false
}

// readPrices reads those options of a select element that have a price. Others are only choices in a form.
func (r *reader) readPrices(node int32) {
	nodes := r.Doc.Nodes
	for i := node + 1; i < nodes[node].End; i++ {
		if n := &nodes[i]; n.Is(r.skip | dom.Spoken) {
			i = n.End - 1
		} else if n.Is(dom.Text) && HasPrice([]byte(n.Data)) {
			r.widen(lineGap)
			r.addText(n.Data, 0)
			r.widen(lineGap)
		}
	}
	r.widen(spaceGap)
}

func (r *reader) enter(i int32) {
	n, f := &r.Doc.Nodes[i], *r.top()
	f.node, f.breaks = i, n.Is(dom.Block)
	if f.breaks {
		r.breakBlock()
	}
	r.style(&f)
	if f.marks&^r.top().marks&(literal|struck) != 0 {
		r.owed = first
	}
	if r.table == nil {
		r.nest(&f)
	}
	r.frames = append(r.frames, f)
	r.enterTable(i)
	if tab, ok := r.tabs.labels[i]; ok {
		r.addText(tab, strong)
		r.breakBlock()
	}
}

// style sets what an inline element does to its text.
func (r *reader) style(f *frame) {
	n := &r.Doc.Nodes[f.node]
	switch n.Tag {
	case atom.A:
		if r.Doc.Has(f.node, "href") {
			f.link = f.node
		}
	case atom.B, atom.Strong:
		f.marks |= strong
	case atom.I, atom.Em:
		f.marks |= slanted
	case atom.Code, atom.Kbd, atom.Samp, atom.Tt:
		f.marks |= literal
	case atom.Del, atom.S, atom.Strike:
		f.marks |= struck
	case atom.Button, atom.Label:
		f.marks |= button
		r.widen(spaceGap)
	case atom.Sup:
		// Without a sign, 10⁶ would read as 106 and $19⁹⁹ as $1999.
		if r.gap <= edgeGap && r.endsInDigit() && startsWithDigit(r.Doc.Label(f.node)) {
			r.gap = noGap
			r.addText("^", 0)
		}
	}
	if n.Is(dom.Struck) {
		f.marks |= struck
	}
	if n.Class != 0 || n.Tag == atom.Small || n.Tag == atom.Time {
		r.widen(edgeGap)
	}
}

// nest sets where a block element puts its text in the outline.
func (r *reader) nest(f *frame) {
	switch tag := r.Doc.Nodes[f.node].Tag; tag {
	case atom.Ul, atom.Menu:
		f.list, f.number = int32(len(r.frames)), -1
	case atom.Ol:
		f.list, f.number = int32(len(r.frames)), 1
		if start, err := strconv.ParseUint(r.Doc.Attr(f.node, "start"), 10, 24); err == nil {
			f.number = int32(start)
		}
	case atom.Li:
		r.marker = "- "
		if list := &r.frames[f.list]; f.list > 0 && list.number >= 0 {
			r.marker = strconv.Itoa(int(list.number)) + ". "
			list.number++
		}
		f.indent = min(f.indent+uint8(len(r.marker)), maxIndent)
	case atom.Blockquote:
		f.quotes = min(f.quotes+1, maxQuotes)
	default:
		if level := dom.HeadingLevel(tag); level > 0 {
			f.level = uint8(level)
		}
	}
}

// leaveBefore closes the elements that end before a node.
func (r *reader) leaveBefore(next int32) {
	for len(r.frames) > 1 && r.Doc.Nodes[r.top().node].End <= next {
		f := r.top()
		r.leaveTable(f.node)
		switch n := &r.Doc.Nodes[f.node]; {
		case f.breaks:
			r.breakBlock()
			if n.Tag == atom.Li {
				r.marker = ""
			}
		case n.Tag == atom.Button || n.Tag == atom.Label:
			r.widen(spaceGap)
		default:
			r.widen(edgeGap)
		}
		r.frames = r.frames[:len(r.frames)-1]
		r.lowest = min(r.lowest, len(r.frames)-1)
	}
}

func (r *reader) widen(to gap) { r.gap = max(r.gap, to) }

func (r *reader) reading() bool { return r.open.to > r.open.from }

// lineBreak reads a br element. Two in a row end a paragraph.
func (r *reader) lineBreak() {
	if r.gap == lineGap && r.top().level == 0 {
		r.breakBlock()
	}
	r.widen(lineGap)
}

// breakBlock ends the open block, or only its line where the block is a table.
func (r *reader) breakBlock() {
	if r.widen(lineGap); r.table != nil || !r.reading() {
		return
	}
	if !r.joinPrice() {
		r.Blocks = append(r.Blocks, r.open)
	}
	r.open = Block{}
}

func (r *reader) addText(text string, marks mark) {
	rest := strings.TrimLeftFunc(text, isBlank)
	if len(rest) < len(text) && strings.ContainsFunc(text[:len(text)-len(rest)], unicode.IsSpace) {
		r.widen(spaceGap)
	}
	if rest == "" {
		return
	}
	f := r.top()
	s := span{text: strings.TrimRightFunc(rest, isBlank), link: f.link, marks: f.marks | marks | r.owed, gap: r.gap}
	r.owed = 0
	if r.gap = noGap; strings.ContainsFunc(rest[len(s.text):], unicode.IsSpace) {
		r.gap = spaceGap
	}
	if r.reading() {
		last := &r.spans[len(r.spans)-1]
		if (last.marks|s.marks)&label != 0 && r.inOneCell() && strings.EqualFold(last.text, s.text) {
			return
		}
		if s.gap == edgeGap {
			s.gap = gapBetween(last, &s)
		}
	}
	r.addSpan(s)
}

func (r *reader) addSpan(s span) {
	b, f := &r.open, r.top()
	if depth := len(r.frames) - 1; r.reading() {
		r.depth = min(r.depth, r.lowest)
	} else {
		*b = Block{from: int32(len(r.spans)), nesting: f.nesting, marker: r.marker, Level: f.level}
		if r.depth, r.marker = depth, ""; f.level > 0 {
			b.Kind = Heading
		}
	}
	b.Node, r.lowest = r.frames[r.depth].node, len(r.frames)-1
	words := countWords(s.text)
	b.Words += words
	if s.link != 0 {
		b.LinkWords += words
		if !r.reading() || r.spans[len(r.spans)-1].link != s.link {
			b.Links++
		}
	}
	if s.marks&strong != 0 {
		b.StrongWords += words
	}
	if s.marks&slanted != 0 {
		b.SlantWords += words
	}
	if s.marks&button != 0 {
		b.ButtonWords += words
	}
	r.spans = append(r.spans, s)
	b.to = int32(len(r.spans))
}

func (r *reader) endsInDigit() bool {
	return r.reading() && unicode.IsDigit(lastRune(r.spans[len(r.spans)-1].text))
}

// joinPrice puts the open block at the end of the one before it, where the two are parts of
// one price that were set in boxes of their own: "$", "19", "/month".
func (r *reader) joinPrice() bool {
	if len(r.Blocks) == 0 || r.open.Words > 4 || r.open.marker != "" {
		return false
	}
	before := &r.Blocks[len(r.Blocks)-1]
	if before.Kind > Heading || before.Words > 3 || r.open.Kind > Heading {
		return false
	}
	left, right := r.spans[before.to-1].text, &r.spans[r.open.from]
	amountFirst := unicode.IsDigit(lastRune(left)) && (right.text[0] == '/' || isCurrency(right.text) && before.to-before.from == 1 && startsWithDigit(left))
	signFirst := isCurrency(left) && before.Words == 0 && startsWithDigit(right.text)
	if !amountFirst && !signFirst {
		return false
	}
	right.gap = noGap
	before.to = r.open.to
	before.Words += r.open.Words
	return true
}
