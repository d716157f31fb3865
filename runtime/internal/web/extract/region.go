package extract

import (
	"slices"

	"github.com/skrun/skrun/runtime/internal/web/blocks"
)

// findRegion marks the part of the page in which the fixed rules hold.
func (c *choice) findRegion() {
	var inMain, outside int32
	c.inRegion = make([]bool, len(c.Blocks))
	for i := range c.Blocks {
		zone := c.zone(i)
		isPageEdge := zone&headerOrFooter != 0 && zone&(blocks.Main|blocks.Article|blocks.Offer) == 0
		c.inRegion[i] = zone&(navigation|sideContent) == 0 && !isPageEdge
		switch {
		case !c.inRegion[i]:
		case zone&blocks.Main != 0:
			inMain += c.Blocks[i].Words
		default:
			outside += c.Blocks[i].Words
		}
	}
	// A main element that holds little of the text is misplaced.
	if inMain <= outside/3 {
		c.regionWords = inMain + outside
		c.trimMenus()
		return
	}
	c.regionWords = inMain
	for i := range c.inRegion {
		c.inRegion[i] = c.inRegion[i] && c.zone(i)&(blocks.Main|blocks.Streamed) != 0
	}
}

// trimMenus takes out of the region the links above the headline, or else at its start, and the
// row of links at its end. On a page without landmarks, those are the menus.
func (c *choice) trimMenus() {
	start := slices.IndexFunc(c.Blocks, func(b blocks.Block) bool { return b.Level == 1 })
	for i := 0; start < 0 && i < len(c.Blocks); i++ {
		if c.inRegion[i] && !c.isControl(i) {
			start = i
		}
	}
	for i := range start {
		c.inRegion[i] = c.inRegion[i] && !c.isControl(i)
	}
	// Links under a heading of their own, such as "See also", are content.
	isLinkRow := func(i int) bool { return c.isControl(i) && c.Blocks[i].Links > 1 && c.Blocks[i-1].Level < 2 }
	for i := len(c.Blocks) - 1; start >= 0 && i > start && (!c.inRegion[i] || isLinkRow(i)); i-- {
		c.inRegion[i] = false
	}
}
