package authority

import (
	"github.com/itchyny/gojq"
)

// The keys of every tool's section.
var (
	Block    = NewSetting[string](ToolSection, "block", Judged(RiskReach, Always(Wider)))
	Approval = NewSetting[bool](ToolSection, "approval",
		Toggle(RiskApproval, "true", "now needs a person's approval", "no longer needs a person's approval"))
	ReadOnly     = NewSetting[bool](ToolSection, "read_only", CompareFunc(compareReadOnly))
	Timeout      = NewSetting[string](ToolSection, "timeout", DurationLimit)
	MaxBytes     = NewSetting[int](ToolSection, "max_bytes", CountLimit)
	MaxChars     = NewSetting[int](ToolSection, "max_chars", CountLimit)
	MaxRedirects = NewSetting[int](ToolSection, "max_redirects", CountLimit)
	Retries      = NewSetting[int](ToolSection, "retries", CountLimit)
	ToolRate     = NewSetting[string](ToolSection, "rate_limit", CompareFunc(compareToolRate))
	Filter       = NewSetting[string](ToolSection, "response_filter", Judged(RiskLimit, judgeFilter))
	Description  = NewSetting[string](ToolSection, "description", Prose)
)

func (c *Comparison) addedTool() {
	risk, summary := RiskRead, "is a new tool"
	if request := Request.Of(c.New); request != "" {
		summary += ": " + request
	}
	if Approval.Of(c.New) {
		summary += ", which needs approval"
	} else if !ReadOnly.Of(c.New) {
		risk, summary = RiskWrite, summary+", which writes without approval"
	}
	change := c.Report(Wider, risk, c.subject.At, "%s", summary)
	change.After = Description.Of(c.New)
	c.compareIfChanged(Credentials.Key)
}

// compareReadOnly says nothing where a new method is the cause.
func compareReadOnly(c *Comparison) {
	oldMethod, _ := splitRequest(c.Old)
	newMethod, _ := splitRequest(c.New)
	if oldMethod != newMethod {
		c.LeaveTo(Request.Key)
		return
	}
	Toggle(RiskWrite, "true", "can now only read", "can now write")(c)
}

// judgeFilter sees through a jq program's layout and comments.
func judgeFilter(was, is string) Effect {
	old, oldErr := gojq.Parse(was)
	next, err := gojq.Parse(is)
	if oldErr == nil && err == nil && old.String() == next.String() {
		return Wording
	}
	return narrowerIfAdded(was, is)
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
