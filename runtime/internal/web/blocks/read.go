package blocks

import (
	"cmp"
	"strings"
	"unicode"

	"golang.org/x/net/html/atom"

	"github.com/skrun/skrun/runtime/internal/web/dom"
)

// Lists and quotations that nest deeper than this are written at this depth.
const maxIndent, maxQuotes = 24, 4

// Read cuts a document into blocks. It leaves out each element that has one of the flags in skip.
func Read(doc *dom.Document, skip dom.Flag) *Page {
	texts := 0
	for i := range doc.Nodes {
		if doc.Nodes[i].Is(dom.Text) {
			texts++
		}
	}
	p := &Page{
		Doc:    doc,
		skip:   skip,
		Blocks: make([]Block, 0, min(texts/3, 1024)),
		spans:  make([]span, 0, texts),

		namedLines: map[int32][]namedLine{},
	}
	r := walker{Page: p, roles: classRoles(doc), frames: make([]frame, 1, 64), tabs: pairTabs(doc)}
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

// A walker goes through a document in reading order, and fills a Page.
type walker struct {
	*Page
	roles  []classRole // by class attribute
	node   int32       // the one being read
	frames []frame
	tabs   tabs

	open      Block  // the block being read, if it has spans
	depth     int    // of the frame of open.Node
	lowest    int    // the least depth reached since the last span
	gap       gap    // what separates the last span from the next
	nextMarks mark   // marks that only the next span gets
	marker    string // the bullet or number of the next block
	prefix    string // a box or a number to put before the next text
	table     *grid  // the open table of data, or nil

	// These say what has come since the last span.
	afterElement bool // the end of an inline element
	sawClass     bool // the edge of one that has a class
	joinsNext    bool // a sign that no space may follow

	searchedUpTo int32 // the end of the last element that was searched for a formula
	openMathEnd  int32 // the end of the last math element that lacks its end tag
}

// A frame is an open element, with what its text inherits.
type frame struct {
	node, link int32
	list       int32     // the depth of the innermost list's frame
	block      int32     // the innermost block element
	counter    counter   // of a list
	closer     string    // ends a superscript
	spaces     classRole // keepsSpaces, keepsLines or 0
	inCodeBox  bool
	marks      mark
	level      uint8
	nesting
	breaks bool // whether the element starts and ends a block
}

func (r *walker) top() *frame { return &r.frames[len(r.frames)-1] }

// visit reads a node, and reports whether its children are still to be read.
func (r *walker) visit(i int32) bool {
	n := &r.Doc.Nodes[i]
	r.node = i
	switch {
	case n.Tag == atom.Input && r.isDrawnBox(i):
		r.readEmpty(i)
	case n.Is(r.skip):
		if n.Tag != atom.Rp {
			r.widenGap(styleGap)
		}
	case n.Is(dom.Text):
		r.readText(n.Data)
	case n.Tag == atom.Wbr || n.Tag == atom.Rt || n.Tag == atom.Rtc: // A ruby reading would split its word.
	case n.Is(dom.Spoken):
		r.readSpoken(i)
	case n.Tag == atom.Br:
		r.lineBreak()
	case r.readFormula(i):
	case r.isListing(i):
		r.readCode(i)
	case n.Tag == atom.Select:
		r.readPrices(i)
	case r.tabs.moved[i]:
		r.prefix = ""
	case r.isDecoration(i):
	case n.Tag == atom.Svg || n.End == i+1 && (r.table == nil || !isCell(r.tableTag(i))):
		r.readEmpty(i)
	default:
		r.enter(i)
		return true
	}
	return false
}

// readText reads a run of text, with its lines where a style keeps them.
func (r *walker) readText(text string) {
	if r.top().spaces == 0 {
		r.addText(text, 0)
		return
	}
	for line := range strings.Lines(text) {
		r.addText(line, 0)
		if strings.HasSuffix(line, "\n") {
			r.lineBreak()
		}
	}
}

// readSpoken reads an element that is meant for screen readers, where it says what a visitor sees as a drawing.
func (r *walker) readSpoken(i int32) {
	if sign := r.Doc.Label(i); (sign == "/" || sign == "+") && r.inBlock() { // A part of a stacked fraction.
		r.addText(sign, 0)
	} else if box := r.tickBox(i); box != "" {
		r.addTickBox(box)
	} else {
		r.addLabel(r.spokenLabel(i))
	}
}

// readEmpty reads an element that has no text.
func (r *walker) readEmpty(i int32) {
	n := &r.Doc.Nodes[i]
	if box := r.tickBox(i); box != "" {
		r.addTickBox(box)
		return
	}
	if reading := r.gaugeReading(i); reading != "" {
		r.addLabel(reading)
		return
	}
	// An anchor or a bare span takes no room.
	if text := r.iconLabel(i); text != "" || n.Class != 0 || n.Tag != atom.A && n.Tag != atom.Span {
		r.addLabel(text)
	}
	if n.Is(dom.Block) {
		r.breakBlock()
	}
	if n.Tag == atom.Li {
		r.frames[r.top().list].counter.take() // An empty item uses up a number.
	}
}

// gaugeReading returns what a meter or a progress bar shows, such as "3/5", or "". Only numbers are taken,
// since a visitor does not see the attributes' text.
func (r *walker) gaugeReading(i int32) string {
	if tag := r.Doc.Nodes[i].Tag; tag != atom.Meter && tag != atom.Progress {
		return ""
	}
	value, full := r.Doc.Attr(i, "value"), cmp.Or(r.Doc.Attr(i, "max"), "1")
	isNumeric := value != "" && strings.Trim(value+full, "0123456789.") == ""
	isForScrolling := value == "0" && !r.inBlock() && r.table == nil
	if !isNumeric || isForScrolling {
		return ""
	}
	return value + "/" + full
}

// readPrices reads those options of a select element that have a price. Others are only choices in a form.
func (r *walker) readPrices(node int32) {
	nodes := r.Doc.Nodes
	for i := node + 1; i < nodes[node].End; i++ {
		if n := &nodes[i]; n.Is(r.skip | dom.Spoken) {
			i = n.End - 1
		} else if n.Is(dom.Text) && HasPrice([]byte(n.Data)) {
			r.widenGap(lineGap)
			r.addText(n.Data, 0)
			r.widenGap(lineGap)
		}
	}
	r.widenGap(spaceGap)
}

func (r *walker) enter(i int32) {
	n, f := &r.Doc.Nodes[i], *r.top()
	f.node, f.breaks, f.closer = i, n.Is(dom.Block), ""
	if f.breaks {
		f.block = i
		r.breakBlock()
	} else {
		r.passEdge(i, false)
	}
	r.style(&f)
	if f.marks&^r.top().marks&(monospace|struck) != 0 {
		r.nextMarks = startsRun
	}
	r.nest(&f)
	r.frames = append(r.frames, f)
	r.enterTable(i)
	if box := r.tickBox(i); box != "" {
		r.addTickBox(box)
	}
	if tab, ok := r.tabs.labels[i]; ok {
		r.addText(tab, bold)
		r.breakBlock()
	}
}

// style sets what an inline element does to its text.
func (r *walker) style(f *frame) {
	n := &r.Doc.Nodes[f.node]
	switch n.Tag {
	case atom.A:
		if r.Doc.Has(f.node, "href") {
			f.link = f.node
		}
	case atom.B, atom.Strong:
		f.marks |= bold
	case atom.I, atom.Em:
		f.marks |= italic
	case atom.Code, atom.Kbd, atom.Samp, atom.Tt:
		f.marks |= monospace
	case atom.Del, atom.S, atom.Strike:
		f.marks |= struck
	case atom.Button, atom.Label:
		f.marks |= button
	}
	if n.Is(dom.Struck) {
		f.marks |= struck
	}
	if r.hasRole(f.node, signature) {
		f.marks |= verbatim
	}
	f.inCodeBox = f.inCodeBox || r.hasRole(f.node, codeBox|mayHoldCode)
	f.spaces = r.spacesIn(f.node)
	if sign := r.scriptSign(f.node); sign != "" {
		r.openScript(f, sign)
	}
}

// leaveBefore closes the elements that end before a node.
func (r *walker) leaveBefore(next int32) {
	for len(r.frames) > 1 && r.Doc.Nodes[r.top().node].End <= next {
		f := r.top()
		r.leaveTable(f.node)
		if f.closer != "" {
			r.closeScript(f.closer)
		}
		if f.breaks {
			r.breakBlock()
			r.prefix = ""
		} else {
			r.passEdge(f.node, true)
		}
		if r.marker != "" && r.outlineTag(f.node) == atom.Li {
			r.marker = ""
		}
		r.frames = r.frames[:len(r.frames)-1]
		r.lowest = min(r.lowest, len(r.frames)-1)
	}
}

// widenGap makes the gap before the next span at least this wide.
func (r *walker) widenGap(to gap) { r.gap = max(r.gap, to) }

func (r *walker) inBlock() bool { return r.open.to > r.open.from }

// lineBreak reads a br element. Two in a row end a paragraph.
func (r *walker) lineBreak() {
	if r.gap == lineGap && r.top().level == 0 {
		r.breakBlock()
	}
	r.widenGap(lineGap)
}

// breakBlock ends the open block, or only its line where the block is a table.
func (r *walker) breakBlock() {
	r.widenGap(lineGap)
	if r.table != nil || !r.inBlock() {
		return
	}
	if !r.joinPrice() {
		r.Blocks = append(r.Blocks, r.open)
	}
	r.open = Block{}
}

func (r *walker) addText(text string, marks mark) {
	rest := strings.TrimLeftFunc(text, isBlank)
	if len(rest) < len(text) && strings.ContainsFunc(text[:len(text)-len(rest)], unicode.IsSpace) {
		r.widenGap(spaceGap)
	}
	if rest == "" {
		return
	}
	if prefix := r.prefix; prefix != "" {
		r.prefix = ""
		r.addSpan(span{text: prefix, gap: max(r.gap, spaceGap)})
		r.gap = spaceGap
	}
	f := r.top()
	s := span{text: strings.TrimRightFunc(rest, isBlank), link: f.link, marks: f.marks | marks | r.nextMarks, gap: r.gap}
	r.nextMarks, r.gap = 0, noGap
	if strings.ContainsFunc(rest[len(s.text):], unicode.IsSpace) {
		r.gap = spaceGap
	}
	if s.marks&lowered != 0 {
		s.text = lowerDigits(s.text)
	}
	if s.marks&formula != 0 {
		s.marks &^= monospace | bold | italic
	}
	if r.inBlock() {
		last := &r.spans[len(r.spans)-1]
		if (last.marks|s.marks)&label != 0 && r.inOneCell() && strings.EqualFold(last.text, s.text) {
			return
		}
		s.gap = r.settleGap(last, &s)
	}
	r.afterElement, r.sawClass, r.joinsNext = false, false, false
	r.addSpan(s)
}

func (r *walker) addSpan(s span) {
	b, f := &r.open, r.top()
	if r.inBlock() {
		r.depth = min(r.depth, r.lowest)
	} else {
		*b = Block{from: int32(len(r.spans)), nesting: f.nesting, marker: r.marker, Level: f.level}
		r.depth, r.marker = len(r.frames)-1, ""
		if f.level > 0 {
			b.Kind = Heading
		}
	}
	b.Node, r.lowest = r.frames[r.depth].node, len(r.frames)-1
	words := countWords(s.text)
	b.Words += words
	if s.link != 0 {
		b.LinkWords += words
		if !r.inBlock() || r.spans[len(r.spans)-1].link != s.link {
			b.Links++
		}
	}
	if s.marks&bold != 0 {
		b.BoldWords += words
	}
	if s.marks&italic != 0 {
		b.ItalicWords += words
	}
	if s.marks&button != 0 {
		b.ButtonWords += words
	}
	r.spans = append(r.spans, s)
	b.to, b.end = int32(len(r.spans)), max(b.end, r.node+1)
	if s.marks&formula != 0 {
		b.end = r.Doc.Nodes[r.node].End
	}
	if f.level > 0 { // An anchor after a heading's last word still belongs to the heading.
		b.end = max(b.end, r.headingEnd(f.block))
	}
}

// joinPrice puts the open block at the end of the one before it, where the two are parts of
// one price that were set in boxes of their own: "$", "19", "/month".
func (r *walker) joinPrice() bool {
	if len(r.Blocks) == 0 || r.open.Words > 4 || r.open.marker != "" {
		return false
	}
	before := &r.Blocks[len(r.Blocks)-1]
	if before.Kind > Heading || before.Words > 3 || r.open.Kind > Heading {
		return false
	}
	left, right := r.spans[before.to-1].text, &r.spans[r.open.from]
	isAmount := before.to-before.from == 1 && startsWithDigit(left)
	amountFirst := unicode.IsDigit(lastRune(left)) &&
		(right.text[0] == '/' || isAmount && isLoneCurrencySign(right.text))
	signFirst := isLoneCurrencySign(left) && before.Words == 0 && startsWithDigit(right.text)
	if !amountFirst && !signFirst {
		return false
	}
	right.gap = noGap
	before.to, before.end = r.open.to, r.open.end
	before.Words += r.open.Words
	return true
}
