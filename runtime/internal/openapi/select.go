package openapi

import (
	"regexp"
	"slices"
	"strings"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/internal/openapi/names"
	"github.com/skrun/skrun/runtime/internal/openapi/spec"
)

// glob returns a matcher in which * stands for any text, slashes included, and ? for one character.
func glob(pattern string) func(string) bool {
	if !strings.ContainsAny(pattern, "*?") {
		return func(text string) bool { return text == pattern }
	}
	expression := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "?")))
	return regexp.MustCompile("^(?s:" + expression + ")$").MatchString
}

// candidate is an operation with the ids that a policy may call it by: the spec's, and that in its tool's name.
type candidate struct {
	*spec.Entry
	id, cleanID string
}

// selector returns a matcher for one entry of include or exclude.
func selector(text string) func(candidate) bool {
	if tag, ok := strings.CutPrefix(text, "tag:"); ok {
		matches := glob(tag)
		return func(op candidate) bool { return slices.ContainsFunc(op.Tags, matches) }
	}
	matchesID := glob(text)
	byID := func(op candidate) bool { return matchesID(op.id) || op.cleanID != op.id && matchesID(op.cleanID) }
	method, path, spaced := strings.Cut(text, " ")
	if path = strings.TrimSpace(path); !spaced || !strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "*") {
		return byID
	}
	matchesMethod, matchesPath := glob(strings.ToUpper(method)), glob(path)
	return func(op candidate) bool {
		sent, _, _ := strings.Cut(op.Path, "#")
		sent, _, _ = strings.Cut(sent, "?")
		return matchesMethod(strings.ToUpper(op.Method)) && (matchesPath(op.Path) || matchesPath(sent)) || byID(op)
	}
}

// matching marks the candidates that an attribute's entries match, and reports each entry that matches none.
func (c *compiler) matching(attribute string, entries []string, all []candidate) []bool {
	marked := make([]bool, len(all))
	for _, entry := range entries {
		matches, found := selector(entry), false
		for i, op := range all {
			if matches(op) {
				marked[i], found = true, true
			}
		}
		if !found {
			c.fail(c.At(attribute), "Unknown operation", "No operation of the spec matches %q.%s", entry,
				dsl.Suggest(entry, choicesLike(entry, all)))
		}
	}
	return marked
}

// choicesLike lists what an entry of the same form could be.
func choicesLike(entry string, all []candidate) (choices []string) {
	for _, op := range all {
		switch {
		case strings.HasPrefix(entry, "tag:"):
			for _, tag := range op.Tags {
				choices = append(choices, "tag:"+tag)
			}
		case strings.Contains(entry, " /"):
			choices = append(choices, op.Method+" "+op.Path)
		default:
			choices = append(choices, op.id)
		}
	}
	slices.Sort(choices)
	return slices.Compact(choices)
}

// selected returns the operations that become tools, each with its operation block.
func (c *compiler) selected() (selected []*operation) {
	all := make([]candidate, len(c.spec.Entries))
	for i, e := range c.spec.Entries {
		id := idOf(e)
		all[i] = candidate{e, id, names.Clean(id, "")}
	}
	before := len(c.diags)
	included, excluded := c.matching("include", c.Include, all), c.matching("exclude", c.Exclude, all)
	blocks := map[string][]*dsl.Operation{}
	for _, block := range c.Operations {
		blocks[block.ID] = append(blocks[block.ID], block)
	}
	known, used := map[*dsl.Operation]bool{}, map[*dsl.Operation]bool{}
	defaults := []*dsl.Operation{{}}
	for i, op := range all {
		own := slices.Concat(blocks[op.id], blocks[op.Method+" "+op.Path])
		if op.cleanID != op.id {
			own = append(own, blocks[op.cleanID]...)
		}
		if !c.checkRepeats(own) {
			for _, block := range own {
				known[block], used[block] = true, true
			}
			own = own[:1]
		}
		if len(own) == 0 {
			own = defaults
		}
		isListed := (c.Include == nil || included[i]) && !excluded[i]
		for _, block := range own {
			known[block] = true
			isSelected := isListed && (!c.ReadOnly || c.reads(op.Entry, block))
			if isSelected || isListed && block.Effect == "write" { // that is how read_only learns to leave out a GET
				used[block] = true
			}
			if isSelected {
				selected = append(selected, &operation{Entry: op.Entry, id: op.id, settings: block})
			}
		}
	}
	if selected == nil && len(c.diags) == before && (c.Include == nil || len(c.Include) > 0) {
		c.fail(c.Range, "No operations",
			"Between them, include, exclude and read_only leave none of the spec's %d operations.", len(all))
	}
	c.reportUnused(known, used, all)
	return selected
}

// reportUnused reports the operation blocks that name no operation, or one that is left out.
func (c *compiler) reportUnused(known, used map[*dsl.Operation]bool, all []candidate) {
	for _, block := range c.Operations {
		if !known[block] {
			c.fail(block.Range, "Unknown operation", "The spec has no operation %q.%s", block.ID,
				dsl.Suggest(block.ID, choicesLike(block.ID, all)))
		} else if !used[block] {
			c.fail(block.Range, "Operation not selected",
				"include, exclude or read_only leaves out %q. Select it, or remove this block.", block.ID)
		}
	}
}

// checkRepeats allows several blocks for one operation only if each names a tool of its own.
func (c *compiler) checkRepeats(blocks []*dsl.Operation) bool {
	unnamed := func(block *dsl.Operation) bool { return block.Name == "" }
	if len(blocks) > 1 && slices.ContainsFunc(blocks, unnamed) {
		c.fail(blocks[1].Range, "Duplicate operation",
			"The block at %s is for the same operation. Merge the two, or give each its own name.", dsl.Place(blocks[0].Range))
		return false
	}
	return true
}
