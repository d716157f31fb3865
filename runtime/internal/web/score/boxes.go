package score

import (
	"golang.org/x/net/html/atom"

	"github.com/skrun/skrun/runtime/internal/web/blocks"
	"github.com/skrun/skrun/runtime/internal/web/dom"
)

// A box is a chain of nested elements that all hold the same words. Boxes form a tree much
// smaller than the document's, in which wrappers count for nothing. Box 0 is the page.
type box struct {
	parent, node int32 // node is the outermost element
	depth        int32
	shape        uint32 // a hash of its elements' tags and classes
	first, last  int32  // blocks

	// The nearest box, from this one up, that is one of several alike, and the nearest that has the headline.
	card, headlineBox int32
	alike, rank       float32 // how many siblings have its shape, and how many of those come before it

	blocks, prices       float32
	words, linked, prose float32
	nearProse            float32 // prose that is in its children and grandchildren

	// The weight of its own names; then the least, the most and a fading sum over it and its ancestors.
	name, worst, best, fading float32
}

// A Name is the tag, classes, id and roles of an element, as terms.
type Name struct {
	Node  int32
	Terms []Term
	box   int32
}

func (s *Features) buildBoxes() {
	p, d := s.page, s.page.Doc
	boxOf := make([]int32, len(d.Nodes))
	s.boxes = append(make([]box, 0, 2*len(p.Blocks)+1), box{first: int32(len(p.Blocks))})
	s.Names = make([]Name, 0, 2*len(p.Blocks))
	known := make(map[[2]uint32][]Term, len(d.Classes)/2)
	for i := int32(dom.Body); int(i) < len(d.Nodes); i++ {
		n := &d.Nodes[i]
		boxOf[i] = boxOf[n.Parent]
		if p.Words[i] == 0 {
			continue
		}
		if parent := boxOf[i]; p.Words[i] < p.Words[n.Parent] {
			boxOf[i] = int32(len(s.boxes))
			depth := s.boxes[parent].depth + 1
			s.boxes = append(s.boxes, box{parent: parent, node: i, depth: depth, first: int32(len(p.Blocks))})
		}
		b := &s.boxes[boxOf[i]]
		b.shape = b.shape*31 + uint32(n.Tag)
		if classes := d.ClassesOf(i); len(classes) > 0 {
			b.shape = b.shape*31 + hash(0, classes[0])
		}
		if i > dom.Body {
			s.Names = append(s.Names, Name{i, s.nameTerms(i, known), boxOf[i]})
		}
	}
	s.boxOf, s.priced = make([]int32, len(p.Blocks)), make([]bool, len(p.Blocks))
	for i := range p.Blocks {
		s.boxOf[i] = boxOf[p.Blocks[i].Node]
		s.countBlock(int32(i))
	}
	for i := len(s.boxes) - 1; i > 0; i-- {
		b := &s.boxes[i]
		s.boxes[b.parent].add(b)
	}
}

// countBlock adds a block to the totals of its box.
func (s *Features) countBlock(i int32) {
	b := &s.page.Blocks[i]
	one := box{first: i, last: i, blocks: 1, words: float32(b.Words), linked: float32(b.LinkWords), prose: proseWords(b)}
	var text [160]byte
	s.priced[i] = b.Words < 20 && blocks.HasPrice(s.page.AppendText(text[:0], b, 120))
	one.prices = oneIf(s.priced[i])
	own := &s.boxes[s.boxOf[i]]
	own.add(&one)
	if own.words < float32(s.page.Words[own.node]) || own.blocks > 1 {
		own.nearProse += one.prose
	}
	parent := &s.boxes[own.parent]
	parent.nearProse += one.prose
	s.boxes[parent.parent].nearProse += one.prose / 2
}

func (b *box) add(part *box) {
	b.first, b.last = min(b.first, part.first), max(b.last, part.last)
	b.blocks += part.blocks
	b.prices += part.prices
	b.words += part.words
	b.linked += part.linked
	b.prose += part.prose
}

// relateBoxes finds each box's card and headlineBox.
func (s *Features) relateBoxes(headline int32) {
	counts := make(map[[2]uint32]float32, len(s.boxes)/4)
	key := func(b *box) [2]uint32 { return [2]uint32{uint32(b.parent), b.shape} }
	for i := range s.boxes {
		if b := &s.boxes[i]; b.blocks > 1 {
			b.rank = counts[key(b)]
			counts[key(b)]++
		}
	}
	for i := int32(1); int(i) < len(s.boxes); i++ {
		b := &s.boxes[i]
		b.card, b.headlineBox = s.boxes[b.parent].card, s.boxes[b.parent].headlineBox
		if b.blocks > 1 {
			b.alike = counts[key(b)]
		}
		if b.alike >= 3 {
			b.card = i
		}
		if b.first <= headline && headline <= b.last {
			b.headlineBox = i
		}
	}
}

// proseWords counts the words of a block that look like running text.
func proseWords(b *blocks.Block) float32 {
	if own := b.Words - b.LinkWords - b.ButtonWords; own >= 12 && 2*own > b.Words {
		return float32(own)
	}
	return 0
}

// containers returns the three smallest boxes that hold a block and something else.
func (s *Features) containers(block int) [3]int32 {
	first := s.boxOf[block]
	if s.boxes[first].blocks == 1 {
		first = s.boxes[first].parent
	}
	second := s.boxes[first].parent
	return [3]int32{first, second, s.boxes[second].parent}
}

func (s *Features) nameTerms(node int32, known map[[2]uint32][]Term) []Term {
	const maxTerms = 24
	d, start := s.page.Doc, len(s.terms)
	n := &d.Nodes[node]
	add := func(name string) {
		for word := range blocks.NameWords(name) {
			if len(word) > 1 && len(s.terms)-start < maxTerms {
				s.terms = append(s.terms, term(hash(0, word)))
			}
		}
	}
	for key, value := range d.Attrs(node) {
		switch key {
		case "id", "role", "itemprop", "data-testid", "data-component", "aria-label", "data-widget_type", "rel":
			add(value)
		case "aria-hidden", "itemscope", "data-nosnippet":
			s.terms = append(s.terms, term(hash('@', key)))
		}
	}
	key, shared := [2]uint32{uint32(n.Tag), uint32(n.Class)}, len(s.terms) == start
	if terms, ok := known[key]; ok && shared {
		return terms
	}
	if n.Tag == 0 {
		add(n.Data)
	} else if n.Tag != atom.Div {
		s.terms = append(s.terms, term(hash('<', n.Data)))
	}
	for _, class := range d.ClassesOf(node) {
		add(class)
	}
	if shared {
		known[key] = s.terms[start:]
	}
	return s.terms[start:]
}

// hash is FNV-1a, with a seed that sets kinds of term apart.
func hash[T string | []byte](seed uint32, text T) uint32 {
	h := 2166136261 ^ seed
	for i := range len(text) {
		h = (h ^ uint32(text[i])) * 16777619
	}
	return h
}

func term(hash uint32) Term { return Term((hash ^ hash>>15) % uint32(len(Lexicon{}))) }
