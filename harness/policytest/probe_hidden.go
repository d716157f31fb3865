package policytest

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime/tool"
)

// hidden adds a probe in which the request is allowed, and a part of the answer must not reach the model.
func (p *prober) hidden(own tool.Probe) {
	sealed := p.Sealed
	run := func(ctx context.Context, o *Outcome) {
		allowed, err := sealed.carrierOf(own.Tool)
		if err != nil {
			o.Reason = err.Error()
			return
		}
		answer := fixtures.JSON(own.Hides.Body)
		answer.Status = http.StatusUnprocessableEntity
		o.Call = allowed.and(func(lab *Lab) { lab.serve(allowed.url).Fallback(answer) }).call(ctx, sealed)
		o.tally.hosts = []HostCount{countOf("", Allowed, o.Call.Traffic)}
		switch result := o.Call.Result; {
		case strings.Contains(result.String(), own.Hides.Hidden):
			o.fail("The model was shown a field that the policy hides.")
		case o.Call.late:
			o.Reason = tooHasty
		case !slices.ContainsFunc(o.Call.Traffic.Requests(), allowed.sent) || result.Status != answer.Status:
			o.fail("The answer that holds the field did not come, so its absence shows nothing.")
		case !strings.Contains(string(result.Body), own.Hides.Shown) && !result.Truncated:
			o.fail("A field that is not hidden is missing too, so the absence shows nothing.")
		}
	}
	p.checks = append(p.checks, Check{Subject{Probe, p.group, own.Name, p.place}, run})
}
