package score

import (
	"bytes"
	"strings"

	"golang.org/x/net/html/atom"

	"github.com/skrun/skrun/runtime/internal/web/blocks"
)

// The columns of a row come in three runs, filled by Describe, Weigh and AddContext. A change to any
// of them calls for training again.
const (
	weighedFrom = 98
	// ContextFrom is the first of the columns that only the second forest reads.
	ContextFrom = 114
	// Columns is the width of a row.
	Columns = 142
)

// A Row is the features of one block.
type Row [Columns]float32

// Features describes a page's blocks.
type Features struct {
	Rows  []Row
	Names []Name   // of the elements that hold text
	Texts [][]Term // by block: its first words

	page    *blocks.Page
	boxes   []box
	boxOf   []int32 // by block
	groupOf []int32 // by block: a number that it shares with the blocks that are marked up alike
	groups  int
	priced  []bool // by block
	terms   []Term // the store that Names and Texts share
}

// A rowWriter writes the columns of a row in turn.
type rowWriter struct {
	row  *Row
	next int
}

func (f *rowWriter) add(values ...float32) { f.next += copy(f.row[f.next:], values) }

// end checks that a run of columns has been filled exactly.
func (f *rowWriter) end(at int) {
	if f.next != at {
		panic("score: the columns do not match their constants")
	}
}

// Describe computes the features that need nothing learned.
func Describe(page *blocks.Page) *Features {
	n := len(page.Blocks)
	s := &Features{page: page, Rows: make([]Row, n), Texts: make([][]Term, n), terms: make([]Term, 0, 16*n)}
	s.buildBoxes()
	o := s.summarize()
	var text []byte
	for i := range page.Blocks {
		b := &page.Blocks[i]
		f := rowWriter{row: &s.Rows[i]}
		text = page.AppendText(text[:0], b, 200)
		s.describeText(&f, i, text, o)
		s.describePlace(&f, i, o)
		s.describeSiblings(&f, i, o)
		for _, zone := range zoneColumns {
			f.add(oneIf(page.Zones[b.Node]&zone != 0))
		}
		f.add(o.page[:]...)
		f.end(weighedFrom)
		o.advance(b)
	}
	return s
}

var zoneColumns = []blocks.Zone{
	blocks.Main, blocks.Article, blocks.Nav, blocks.Aside, blocks.Header, blocks.Footer | blocks.Bottom,
	blocks.Form, blocks.Dialog | blocks.Consent, blocks.Figure, blocks.Quote, blocks.List, blocks.Fold, blocks.Body,
	blocks.Menu, blocks.Sidebar, blocks.Comments, blocks.Related, blocks.Social | blocks.Promotion, blocks.Byline,
	blocks.Caption, blocks.Contents,
}

func (s *Features) describeText(f *rowWriter, i int, text []byte, o *summary) {
	const maxTerms = 20
	p, b := s.page, &s.page.Blocks[i]
	start, onTopic := len(s.terms), float32(0)
	seed := uint32(0)
	if b.Words <= 8 { // a word means something else in a label than in a sentence
		seed = 0x9E3779B9
	}
	eachWord(text, maxTerms, func(h uint32, _ int) {
		if len(s.terms) == start {
			s.terms = append(s.terms, term(h*31+1))
		}
		s.terms = append(s.terms, term(h^seed))
		onTopic += oneIf(o.topic[h%uint32(len(o.topic))])
	})
	s.Texts[i] = s.terms[start:]
	var digits, capitals float32
	for _, c := range text {
		digits += oneIf(c-'0' < 10)
		capitals += oneIf(c-'A' < 26)
	}
	last := p.LastText(b)
	ending := strings.IndexByte(".\"!?:", last[len(last)-1])
	if strings.HasSuffix(last, "...") || strings.HasSuffix(last, "…") || strings.HasSuffix(last, "]") {
		ending = -2
	}
	words, size, tag := float32(b.Words), float32(len(text)), p.Doc.Nodes[b.Node].Tag
	f.add(words, share(float32(b.LinkWords), words), float32(b.Links), share(float32(b.BoldWords), words),
		share(float32(b.ItalicWords), words), share(float32(b.ButtonWords), words), float32(b.Kind), float32(b.Level),
		oneIf(tag == atom.P), oneIf(b.IsItem()), float32(ending), digits/size, capitals/size,
		float32(bytes.Count(text, []byte(","))), oneIf(s.priced[i]),
		share(onTopic, float32(len(s.Texts[i]))), float32(o.copies[i]), float32(o.repeats[o.firstCopy[i]]), s.linkKind(b))
}

// linkKind tells apart blocks that lie in a link to this page, to this site and to another.
func (s *Features) linkKind(b *blocks.Block) float32 {
	switch href := s.page.FirstLink(b); {
	case href == "":
		return 0
	case href[0] == '#':
		return 3
	case strings.HasPrefix(href, "http"):
		if site := s.page.Doc.Meta["og:url"]; len(site) < 16 || !strings.HasPrefix(href, site[:16]) {
			return 1
		}
	}
	return 2
}

func (s *Features) describePlace(f *rowWriter, i int, o *summary) {
	all, whole := s.page.Blocks, &s.boxes[0]
	fromTitle, fromCore := float32(-1000), float32(0)
	if o.title >= 0 {
		fromTitle = float32(i - o.title)
	}
	if at := int32(i); at < o.core.first {
		fromCore = float32(at - o.core.first)
	} else if at > o.core.last {
		fromCore = float32(at - o.core.last)
	}
	own, group := &s.boxes[s.boxOf[i]], &o.groupSize[s.groupOf[i]]
	f.add(float32(i)/float32(len(all)), float32(len(all)-i), share(o.prose, whole.prose), whole.prose-o.prose,
		fromTitle, o.proseSinceTitle, fromCore, float32(own.depth-o.core.depth), float32(i-o.heading),
		group.blocks, group.words/group.blocks, share(group.linked, group.words), share(group.words, whole.words),
		s.distanceToImage(i))
	for _, j := range [...]int{i - 1, i + 1} {
		if j < 0 || j == len(all) {
			f.add(-1, -1, -1, -1)
			continue
		}
		b := &all[j]
		distance := max(b.Node-all[i].Node, all[i].Node-b.Node)
		f.add(float32(b.Words), share(float32(b.LinkWords), float32(b.Words)), float32(b.Level), float32(distance))
	}
	for _, c := range s.containers(i) {
		b := &s.boxes[c]
		f.add(b.words, share(b.linked, b.words), share(b.prose, whole.prose), b.words/b.blocks,
			float32(int32(i)-b.first)/b.blocks)
	}
}

// describeSiblings says whether a block is in one of a row of like boxes, such as products or
// comments, and how far it is in the tree from the headline.
func (s *Features) describeSiblings(f *rowWriter, i int, o *summary) {
	own, whole := &s.boxes[s.boxOf[i]], &s.boxes[0]
	card, headlineBox := &s.boxes[own.card], &s.boxes[own.headlineBox]
	row := &s.boxes[card.parent]
	f.add(card.alike, card.rank, card.words, share(card.linked, card.words), share(row.words, whole.words),
		share(row.prices, card.alike))
	f.add(share(headlineBox.words, whole.words), headlineBox.words, float32(own.depth-headlineBox.depth))
	f.add(whole.prices/whole.blocks, s.boxes[s.containers(i)[1]].prices, o.titlePrices)
}

// distanceToImage returns how many nodes back the nearest image is, as that marks captions and teasers.
func (s *Features) distanceToImage(block int) float32 {
	const reach = 12
	node := s.page.Blocks[block].Node
	for back := range min(node, reach) {
		if s.page.Doc.Nodes[node-back].Tag == atom.Img {
			return float32(back)
		}
	}
	return reach
}

// eachWord calls visit with the hash and length of each of the first words, in lower case and with all digits alike.
func eachWord(text []byte, limit int, visit func(hash uint32, size int)) {
	h, size := uint32(0), 0
	for i := 0; i <= len(text) && limit > 0; i++ {
		var c byte
		if i < len(text) {
			c = text[i]
		}
		switch {
		case c-'0' < 10:
			h, size = (h^'0')*16777619, size+1
		case c|0x20-'a' < 26 || c >= 0x80:
			h, size = (h^uint32(c|0x20))*16777619, size+1
		case size > 0:
			visit(h, size)
			h, size, limit = 0, 0, limit-1
		}
	}
}

func share(part, whole float32) float32 {
	if whole <= 0 {
		return 0
	}
	return part / whole
}

// oneIf turns a condition into a feature.
func oneIf(on bool) float32 {
	if on {
		return 1
	}
	return 0
}
