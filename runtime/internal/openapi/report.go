package openapi

import (
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/internal/openapi/bind"
)

// maxNamed is how many operations a diagnostic names.
const maxNamed = 8

// reportParameters passes on what binding found, once for each place, and checks the block's own parameter blocks.
func (c *compiler) reportParameters(operations []*operation) {
	type place struct {
		at      hcl.Range
		summary string
	}
	first := map[place]*operation{}
	lacking := map[*dsl.Parameter][]string{}
	for _, op := range operations {
		for _, diag := range op.outcome.Diags {
			if diag.Subject != nil {
				key := place{*diag.Subject, diag.Summary}
				if first[key] != nil && first[key] != op {
					continue
				}
				first[key] = op
			}
			c.diags = append(c.diags, diag)
		}
		for _, p := range op.outcome.Unmatched {
			lacking[p] = append(lacking[p], op.id)
		}
	}
	for _, p := range c.Parameters {
		switch without := lacking[p]; {
		case len(without) == 0:
		case len(without) == len(operations):
			c.fail(p.Range, "Unknown parameter", "No selected operation has a %s parameter %q.%s", p.In, p.WireName,
				dsl.Suggest(p.WireName, wireNames(operations, p.In)))
		case bind.Binds(p) && !p.Optional:
			c.fail(p.Range, "Rule does not cover every operation",
				"These operations have no %s parameter %q, so this rule would not limit them: %s.\n"+
					"Leave them out with include or exclude, or accept that with optional = true.", p.In, p.WireName,
				dsl.Listed(without, maxNamed))
		}
	}
}

func wireNames(operations []*operation, in string) (names []string) {
	seen := map[string]bool{"": true}
	for _, op := range operations {
		for _, p := range op.tool.Operation.Parameters {
			if p.In == in && !seen[p.Name] {
				seen[p.Name] = true
				names = append(names, p.Name)
			}
		}
	}
	return names
}

// reportRepairs says where the loader had to repair the spec.
func (c *compiler) reportRepairs() {
	const listed = 20
	repairs := c.spec.Warnings
	if len(repairs) == 0 {
		return
	}
	var lines strings.Builder
	for _, repair := range repairs[:min(len(repairs), listed)] {
		fmt.Fprintf(&lines, "\n  %s", strings.ReplaceAll(repair.String(), "\n", " "))
	}
	if more := len(repairs) - listed; more > 0 {
		fmt.Fprintf(&lines, "\n  and %d more; narrow the selection with include to see those of an operation", more)
	}
	c.warn(c.At("spec"), "Faults in the spec", "The tools work around these:%s", &lines)
}
