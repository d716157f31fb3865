package authority

import (
	"fmt"
	"slices"

	"github.com/skrun/skrun/runtime/tool"
)

// The keys of every tool's section.
var (
	Block    = NewSetting[string](ToolSection, "block", Judged(RiskReach, Always(Wider)))
	Approval = NewSetting[bool](ToolSection, "approval",
		Toggle(RiskApproval, "true", "now needs a person's approval", "no longer needs a person's approval"))
	// ReadOnly is set if the tool is taken for a read.
	ReadOnly     = NewSetting[bool](ToolSection, "read_only", CompareFunc(compareReadOnly))
	Timeout      = NewSetting[string](ToolSection, "timeout", DurationLimit)
	MaxBytes     = NewSetting[int](ToolSection, "max_bytes", CountLimit)
	MaxChars     = NewSetting[int](ToolSection, "max_chars", CountLimit)
	MaxRedirects = NewSetting[int](ToolSection, "max_redirects", CountLimit)
	Retries      = NewSetting[int](ToolSection, "retries", CountLimit)
	ToolRate     = NewSetting[string](ToolSection, "rate_limit", CompareFunc(compareToolRate))
	Filter       = NewSetting[string](ToolSection, "response_filter", CompareFunc(compareFilter))
	Description  = NewSetting[string](ToolSection, "description", Prose)
)

// addedTool reports a new tool once, with what it sends and who gets it.
func (c *Comparison) addedTool() {
	risk, summary := RiskRead, "is a new tool"
	if request := ShownRequest(c.New); request != "" {
		summary += ": " + request
	}
	if Approval.Of(c.New) {
		summary += ", which needs approval"
	} else if !ReadOnly.Of(c.New) {
		risk, summary = RiskWrite, summary+", which writes without approval"
	}
	change := c.Report(Wider, risk, c.subject.At, "%s", summary)
	change.After = Description.Of(c.New)
	for use, sent := range Credentials.All(c.New) {
		change.Details = append(change.Details, fmt.Sprintf("sends %s to %s", use, commas(sent.Origins)))
	}
	for _, profile := range c.After.Sections(ProfileSection) {
		if _, offered := slices.BinarySearchFunc(ProfileTools.Facts(profile), Fact{Label: c.New.Name}, byLabel); offered {
			change.Details = append(change.Details, "is offered to the profile "+profile.Name)
		}
	}
}

// compareReadOnly says nothing where a new method is the cause. Only a function is held to what it declares:
// any other tool sends the same request, and is trusted more if it is taken for a read.
func compareReadOnly(c *Comparison) {
	oldMethod, _ := splitRequest(c.Old)
	newMethod, _ := splitRequest(c.New)
	if oldMethod != newMethod {
		c.LeaveTo(Request.Key)
		return
	}
	_, is := c.Texts()
	switch {
	case Kind.Of(c.newBlock()) == string(tool.Native):
		Toggle(RiskWrite, "true", "can now only read", "can now write")(c)
	case is == "true":
		c.Report(Wider, RiskWrite, c.At(), "is now taken for a read, which may be repeated and need no approval")
	default:
		isSameRequest := Request.In(c.New)
		c.Report(NarrowerIf(isSameRequest), RiskWrite, c.At(), "is now taken for a write")
	}
}

// compareToolRate finds a tool's limit no wider if its block's, which holds beside it, now does what it did.
func compareToolRate(c *Comparison) {
	Judged(RiskLimit, func(was, is string) Effect {
		ofBlock := BlockRate.Of(c.newBlock())
		return NarrowerIf(narrowerIfSlower(was, is) == Narrower || narrowerIfSlower(was, ofBlock) == Narrower)
	})(c)
}

// newBlock is the new version of a tool's block.
func (c *Comparison) newBlock() Section { return c.After.Find(BlockSection, Block.Of(c.New)) }
