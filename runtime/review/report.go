package review

import (
	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
)

func oneLine(text string) string { return dsl.OneLine(text) }

// Warnings gives a warning at the line of each widening.
func (c Changes) Warnings() (diags hcl.Diagnostics) {
	for _, change := range c.with(Wider) {
		diags = append(diags, dsl.Warningf(change.At(), "Widens what an agent can do", "%s", change))
	}
	return diags
}
