package extract

import (
	"golang.org/x/net/html/atom"

	"github.com/skrun/skrun/runtime/internal/web/blocks"
)

// isPassage reports whether a block is running text, in a place where content can be.
func (c *choice) isPassage(i int) bool {
	const passageWords = 15
	b := &c.Blocks[i]
	return b.Kind == blocks.Paragraph && b.Words >= passageWords && 3*b.LinkWords < b.Words && c.mayRestore(i)
}

// mayRestore reports whether a block that the model dropped is in a place where a rule may keep it after all.
func (c *choice) mayRestore(i int) bool {
	return c.inRegion[i] && c.zone(i)&(inserts|blocks.Byline) == 0
}

func (c *choice) parentOf(i int) int32 { return c.Doc.Nodes[c.Blocks[i].Node].Parent }

// keepPassages keeps running text that the model dropped from among text that it kept. A reader
// cannot tell that a paragraph is missing, and can skip one too many.
func (c *choice) keepPassages() {
	const leadWords, leadReach = 25, 6
	type stretch struct{ first, last int }
	byParent := map[int32]stretch{}
	all, headline := stretch{len(c.Blocks), -1}, -leadReach
	for i := range c.Blocks {
		if c.Blocks[i].Level == 1 && all.last < 0 {
			headline = i
		}
		if !c.keep[i] || !c.isPassage(i) {
			continue
		}
		s, found := byParent[c.parentOf(i)]
		if !found {
			s.first = i
		}
		byParent[c.parentOf(i)], all = stretch{s.first, i}, stretch{min(all.first, i), i}
	}
	for i := 1; i < len(c.Blocks); i++ {
		if c.keep[i] || !c.isPassage(i) {
			continue
		}
		b, siblings := &c.Blocks[i], byParent[c.parentOf(i)]
		isPlain := b.Links == 0 && 2*b.ItalicWords < b.Words
		isAmongSiblings := siblings.first < i && i < siblings.last
		isBetween := c.keep[i-1] && i+1 < len(c.Blocks) && c.keep[i+1]
		continues := isPlain && siblings.last > 0 && c.keep[i-1] && c.parentOf(i-1) == c.parentOf(i)
		isInStory := isPlain && c.isStory && all.first < i && i < all.last && c.zone(i)&(blocks.Article|blocks.Body) != 0
		isLead := isPlain && b.Words >= leadWords && headline < i && i < min(all.first, all.last, headline+leadReach)
		c.keep[i] = isAmongSiblings || isBetween || continues || isInStory || isLead
	}
}

// keepIntroductions keeps the line before kept code or a kept table, and the term or heading of kept text.
func (c *choice) keepIntroductions() {
	for i := len(c.Blocks) - 2; i >= 0; i-- {
		b, next := &c.Blocks[i], &c.Blocks[i+1]
		if c.keep[i] || !c.keep[i+1] || !c.inRegion[i] || b.ButtonWords > 0 {
			continue
		}
		isTerm := c.Doc.Nodes[b.Node].Tag == atom.Dt || c.Doc.Nodes[c.parentOf(i)].Tag == atom.Dt
		isHeading := b.Level > 1 && b.LinkWords == 0 && c.isPassage(i+1) && c.mayRestore(i)
		c.keep[i] = next.Kind >= blocks.Code || isTerm || isHeading
	}
}
