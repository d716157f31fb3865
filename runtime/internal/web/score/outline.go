package score

import (
	"strings"

	"github.com/skrun/skrun/runtime/internal/web/blocks"
)

// An outline is what the rows of a page share, and what has come before the current one.
type outline struct {
	page     [9]float32
	title    int        // the block that is the headline, or -1
	core     *box       // the box with the most prose near its top
	topic    [1024]bool // the hashed words of the title and description
	copies   []int32    // by block: how many earlier blocks start with the same text
	twins    []int32    // by block: the first block that starts with the same text
	repeats  []int32    // by first block: how many start with its text
	kindSize []box      // by kind

	titlePrices float32 // how many of the blocks right after the headline are prices

	prose, proseSinceTitle float32
	heading, block         int
}

func (s *Sheet) outline() *outline {
	p, whole := s.page, &s.boxes[0]
	n := len(p.Blocks)
	o := &outline{title: -1, heading: -1, core: whole, copies: make([]int32, n), twins: make([]int32, n), repeats: make([]int32, n)}
	for i := range s.boxes {
		if s.boxes[i].near > o.core.near {
			o.core = &s.boxes[i]
		}
	}
	eachWord([]byte(p.Doc.Title+" "+p.Doc.Meta["description"]), 60, func(h uint32, size int) {
		o.topic[h%uint32(len(o.topic))] = size > 3
	})
	s.kindOf = make([]int32, n)
	kinds, texts := make(map[uint32]int32, n/2), make(map[uint32]int32, n)
	var inMain, inArticle, inComments float32
	var text []byte
	for i := range p.Blocks {
		b, own := &p.Blocks[i], &s.boxes[s.boxOf[i]]
		shape := own.shape*31 + s.boxes[own.parent].shape
		kind, ok := kinds[shape]
		if !ok {
			kind = int32(len(kinds))
			kinds[shape], o.kindSize = kind, append(o.kindSize, box{})
		}
		s.kindOf[i] = kind
		o.kindSize[kind].add(&box{blocks: 1, words: float32(b.Words), linked: float32(b.LinkWords)})

		text = p.AppendText(text[:0], b, 60)
		h := hash(0, text)
		twin, ok := texts[h]
		if !ok {
			twin, texts[h] = int32(i), int32(i)
		}
		o.twins[i], o.copies[i] = twin, o.repeats[twin]
		o.repeats[twin]++

		zone := p.Zones[b.Node]
		if b.Level == 1 && (o.title < 0 || p.Blocks[o.title].LinkWords > 0 && b.LinkWords == 0 && int32(i) <= o.core.first) {
			o.title = i
		}
		inMain += flag(zone&blocks.Main != 0) * float32(b.Words)
		inArticle += flag(zone&blocks.Article != 0) * float32(b.Words)
		inComments += flag(zone&blocks.Comments != 0) * float32(b.Words)
	}
	s.kinds = len(kinds)
	s.relateBoxes(int32(o.title))
	for i := max(o.title, 0); i < min(o.title+10, n); i++ {
		o.titlePrices += flag(s.priced[i])
	}
	o.page = [...]float32{
		whole.words, share(whole.prose, whole.words), share(o.core.near, whole.prose), share(inMain, whole.words),
		share(inArticle, whole.words), share(inComments, whole.words), flag(p.Doc.Meta["og:type"] == "article"), s.genre(), o.core.near,
	}
	return o
}

// genre returns the kind of page that its structured data declares, as a number.
func (s *Sheet) genre() float32 {
	d := s.page.Doc
	for genre, types := range [][]string{{"DiscussionForumPosting\"", "QAPage\""}, {"\"Product\""}, {"Article\"", "BlogPosting\""}} {
		for _, schema := range d.Schemas {
			for _, name := range types {
				if strings.Contains(schema[:min(len(schema), 8<<10)], name) {
					return float32(genre)
				}
			}
		}
	}
	return 3
}

// pass moves the outline past a block.
func (o *outline) pass(b *blocks.Block) {
	o.prose += proseWords(b)
	if o.title >= 0 && o.block > o.title {
		o.proseSinceTitle += proseWords(b)
	}
	if b.Kind == blocks.Heading {
		o.heading = o.block
	}
	o.block++
}
