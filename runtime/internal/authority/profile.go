package authority

import (
	"cmp"
	"slices"

	"github.com/skrun/skrun/dsl"
)

// The keys of a profile's section.
var (
	// Token is wider whenever it changes, since whoever holds a new one is a new caller.
	Token      = NewSetting[string](ProfileSection, "token", Judged(RiskSecret, Always(Wider)))
	ApprovedBy = NewSetting[string](ProfileSection, "approved_by", Toggle(RiskApproval, "person",
		"skrun now asks a person for its approvals", "its approvals are now left to the client, and skrun asks nobody"))
	Discovery    = NewSetting[string](ProfileSection, "discovery", CompareFunc(compareDiscovery))
	ProfileRate  = NewSetting[string](ProfileSection, "rate_limit", RateLimit)
	ProfileTools = NewSet(ProfileSection, "tool", CompareFunc(compareProfileTools))
)

// NamesShown is how many names a line of a report lists.
const NamesShown = 8

func compareProfileTools(c *Comparison) {
	for was, is := range c.Changed() {
		name := cmp.Or(is, was).Label
		if c.Before.Find(ToolSection, name).Kind != c.After.Find(ToolSection, name).Kind {
			c.ExplainedElsewhere() // the tool itself is new or gone
			continue
		}
		if is == nil {
			c.Report(Narrower, RiskAudience, c.At(), "loses the tool %s", was.Label)
			continue
		}
		change := c.Report(Wider, RiskAudience, is.At, "gains the tool %s", is.Label)
		if request := ShownRequest(c.After.Find(ToolSection, is.Label)); request != "" {
			change.Summary += " (" + request + ")"
		}
	}
}

func compareDiscovery(c *Comparison) {
	was, is := c.Texts()
	summary := Transition("discovery", was, is)
	if ApprovedBy.Of(c.New) == "client" {
		const format = "%s, which changes the tools that its client's own approval rules see"
		c.Report(Wider, RiskApproval, c.At(), format, summary)
		return
	}
	c.Report(Wording, RiskText, c.At(), "%s", summary)
}

func (c *Comparison) addedProfile() {
	tools := ProfileTools.Labels(c.New)
	change := c.Report(Wider, RiskAudience, c.subject.At, "is a new profile, with %s: %s",
		dsl.Counted(len(tools), "tool"), Some(tools, NamesShown))
	if Token.In(c.New) {
		change.Summary += "; it is for whoever holds " + Token.Of(c.New)
	}
	if users := Users(c.New); users != "" {
		change.Summary += "; it is for " + users
	}
	c.compareIfChanged(ProfileValues.Key)
	if ApprovedBy.Of(c.New) == "client" {
		c.Report(Wider, RiskApproval, ApprovedBy.At(c.New),
			"its approvals are left to the client, and skrun asks nobody")
	}
}

const openToAll = "with no token left the daemon offers every tool to any local caller"

func (c *Comparison) removedProfile() {
	if authenticates(c.Old) && !slices.ContainsFunc(c.After.Sections(ProfileSection), authenticates) {
		c.Report(Wider, RiskSecret, c.subject.At, "is gone, and %s", openToAll)
	} else {
		c.Report(Narrower, RiskAudience, c.subject.At, "is gone")
	}
}
