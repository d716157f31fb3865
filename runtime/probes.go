package runtime

import (
	"encoding/json"
	"slices"

	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/probe"
	"github.com/skrun/skrun/runtime/tool"
)

// Sample makes up a call that one of the policy's tools allows.
func (c *Catalog) Sample(t *tool.Tool) (tool.Sample, error) {
	compiled := c.tools[t.Name]
	return compiled.block.kind.Sample(c.forProbes(t).withOwnChoices(compiled.Tool), c.try)
}

// Probes lists the calls that a block's own settings, and the rules of it and its tools, must stop.
func (c *Catalog) Probes(block *Block) []tool.Probe {
	probes := append(block.kind.Probes(c.try), c.probesOf(block.rules)...)
	for _, t := range block.Tools {
		probes = append(probes, c.probesOf(c.tools[t.Name].rules)...)
	}
	groups := map[string]int{}
	for i, p := range slices.Backward(probes) {
		groups[p.Group] = i
	}
	slices.SortStableFunc(probes, func(a, b tool.Probe) int { return groups[a.Group] - groups[b.Group] })
	hidden := map[string]bool{}
	return slices.DeleteFunc(probes, func(p tool.Probe) bool { // one tool shows what all hide that have its list
		isRepeat := p.Hides != nil && hidden[p.Name]
		hidden[p.Name] = true
		return isRepeat
	})
}

// ProfileProbes lists the calls that the rules of this view's profile must stop.
func (c *Catalog) ProfileProbes() []tool.Probe { return c.probesOf(c.profileRules[c.caller.Profile]) }

func (c *Catalog) probesOf(rules []extension.Rule) (probes []tool.Probe) {
	for _, rule := range rules {
		probes = append(probes, rule.Probes(c.draft)...)
	}
	return probes
}

// try passes over what is not known or has no room in a budget, since a probe's store grants both.
func (c *Catalog) try(t *tool.Tool, arguments json.RawMessage) *tool.Error {
	result := c.forProbes(t).Preview(t.Name, arguments).Result
	if code := result.Code(); code == tool.ValueNotKnown || code == tool.BudgetExceeded {
		return nil
	}
	return result.Error
}

func (c *Catalog) draft(t *extension.Tool, value *extension.RuledValue) (extension.Draft, error) {
	view := c.forProbes(t.Tool)
	fits := func(arguments json.RawMessage) bool { return view.Preview(t.Name, arguments).Request.Method != "" }
	if !value.IsURL {
		return probe.Draft(t.Tool, value, c.try, fits)
	}
	with := func(url string) (json.RawMessage, bool) {
		arguments := jsontree.Value{}.With(t.URLArgument, jsontree.Text(url)).JSON()
		return arguments, fits(arguments)
	}
	page := c.tools[t.Name].block.AllowedHosts[0].Example() + "skrun-probe/page"
	return extension.Draft{Examples: []string{page}, With: with}, nil
}
