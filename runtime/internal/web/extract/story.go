package extract

import (
	"slices"
	"strings"

	"github.com/skrun/skrun/runtime/internal/web/blocks"
)

// The scores from which a block is kept.
const (
	threshold      = 0.45
	storyThreshold = 0.6 // a short block of a story
	sureThreshold  = 0.9 // a block that is marked up as an insert
)

// inserts are the zones that are set into an article, and are no part of its text.
const inserts = blocks.Promotion | blocks.Caption | blocks.Social | blocks.Related

// declaresStory reports whether the page calls itself an article, and has an author or a date to show for it.
func (c *choice) declaresStory() bool {
	if c.Doc.Meta["og:type"] != "article" || c.declaresThread() {
		return false
	}
	if c.Doc.Meta["article:published_time"] != "" || c.declaresType("NewsArticle") {
		return true
	}
	const signed = blocks.Article | blocks.Byline
	isByline := func(b blocks.Block) bool { return c.Zones[b.Node]&(signed|blocks.Health) == signed }
	return slices.ContainsFunc(c.Blocks, isByline)
}

// keepScored keeps what the model favours, less an article's inserts and a story's comments and
// bylines. It reports whether that is anything.
func (c *choice) keepScored(scores []float32) bool {
	for i, score := range scores {
		c.keep[i] = score >= threshold
	}
	if c.isStory {
		const storyWords = 150
		isComment := func(i int) bool { return c.zone(i)&blocks.Comments != 0 }
		c.drop(isComment, func(_, rest int32) bool { return rest >= storyWords })
	}
	// On a page of teasers or pictures, what looks like inserts is the content.
	isInsert := func(i int) bool { return c.isInsert(i, scores[i]) }
	c.drop(isInsert, func(dropped, rest int32) bool { return 4*dropped < rest })
	return slices.Contains(c.keep, true)
}

// isInsert reports whether a block is set into an article but is no part of its text. A story's
// headline counts as one where the title repeats it.
func (c *choice) isInsert(i int, score float32) bool {
	b, zone := &c.Blocks[i], c.zone(i)
	switch {
	case b.Words >= cardWords:
		return false
	case !c.isStory:
		return score < sureThreshold && zone&(blocks.Article|blocks.Body) != 0 && zone&inserts != 0
	case b.Level == 1:
		return strings.Contains(c.Doc.Title, string(c.textOf(i)))
	}
	return score < storyThreshold || zone&(blocks.Caption|blocks.Related) != 0 || c.isControl(i) && !b.IsItem() ||
		score < sureThreshold && zone&(inserts|blocks.Byline) != 0
}

// drop takes back the kept blocks that match, if the words that go and those that stay are acceptable.
func (c *choice) drop(matches func(block int) bool, acceptable func(dropped, rest int32) bool) {
	var found []int
	var dropped, rest int32
	for i := range c.Blocks {
		switch {
		case !c.keep[i]:
		case matches(i):
			found, dropped = append(found, i), dropped+c.Blocks[i].Words
		default:
			rest += c.Blocks[i].Words
		}
	}
	for _, i := range found {
		c.keep[i] = !acceptable(dropped, rest)
	}
}
