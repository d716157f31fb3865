package runtime

import (
	"encoding/json"

	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/tool"
)

// Sample makes up a call that one of the policy's tools allows.
func (c *Catalog) Sample(t *tool.Tool) (tool.Sample, error) {
	compiled := c.tools[t.Name]
	return compiled.block.kind.Sample(compiled.Tool, c.try)
}

// Probes lists the calls that a block's own settings, and the rules of it and its tools, must stop.
func (c *Catalog) Probes(block *Block) []tool.Probe {
	probes := append(block.kind.Probes(c.try), probesOf(block.rules)...)
	for _, t := range block.Tools {
		probes = append(probes, probesOf(c.tools[t.Name].rules)...)
	}
	return probes
}

// ProfileProbes lists the calls that the rules of this view's profile must stop.
func (c *Catalog) ProfileProbes() []tool.Probe { return probesOf(c.profileRules[c.caller.Profile]) }

func probesOf(rules []extension.Rule) (probes []tool.Probe) {
	for _, rule := range rules {
		probes = append(probes, rule.Probes()...)
	}
	return probes
}

// try passes over what is not known or has no room in a budget, since a probe's store grants both.
func (c *Catalog) try(t *tool.Tool, arguments json.RawMessage) *tool.Error {
	result := c.Preview(t.Name, arguments).Result
	if code := result.Code(); code == tool.ValueNotKnown || code == tool.BudgetExceeded {
		return nil
	}
	return result.Error
}
