package rules

import (
	"context"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/internal/authority"
	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/tool"
)

// RateLimit makes the rule of a block's, a tool's or a profile's rate_limit. Each holds beside the others.
func RateLimit(subject extension.Subject) extension.Rule {
	switch {
	case subject.Tool != nil:
		t := subject.Tool
		return newRateLimit(authority.ToolRate, "tool:"+t.Name, dsl.Rate(t.RateLimit), t.Own)
	case subject.Profile != nil:
		profile := subject.Profile
		return newRateLimit(authority.ProfileRate, "profile:"+profile.Name, profile.RateLimit, profile.Source)
	}
	block := subject.Block.Shared()
	return newRateLimit(authority.BlockRate, "block:"+block.Name, block.RateLimit, block.Source)
}

func newRateLimit(key authority.Setting[string], counter string, rate dsl.Rate, source dsl.Source) extension.Rule {
	if rate.Calls <= 0 {
		return nil
	}
	quota := extension.Quota{Key: counter, Rate: tool.Rate(rate)}
	return &rateLimit{key: key, quota: quota, at: source.At("rate_limit")}
}

type rateLimit struct {
	forgetful
	key   authority.Setting[string]
	quota extension.Quota
	at    hcl.Range
}

func (r *rateLimit) Describe(w *authority.Writer) {
	r.key.Write(w, dsl.Rate(r.quota.Rate).String(), r.at)
}

func (*rateLimit) MayAsk() bool { return false }

func (r *rateLimit) Before(context.Context, *extension.Invocation) extension.Verdict {
	return extension.Verdict{Quotas: []extension.Quota{r.quota}, At: r.at}
}

// Probes is empty, since a probe is one call in a fresh catalog.
func (*rateLimit) Probes() []tool.Probe { return nil }
