package review

import (
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
)

func oneLine(text string) string { return dsl.OneLine(text) }

// Subject names what changes, such as "tool shop-place" or "5 tools (a, b, c and 2 more)".
func (c Change) Subject() string {
	if len(c.Subjects) > 1 {
		return fmt.Sprintf("%s (%s)", dsl.Counted(len(c.Subjects), string(c.Kind)), dsl.Listed(c.Subjects, 3))
	}
	return strings.Join(append([]string{string(c.Kind)}, c.Subjects...), " ")
}

// String is the subject and the summary, on one line.
func (c Change) String() string { return dsl.OneLine(c.Subject() + ": " + c.Summary) }

// Warnings gives a warning at the line of each widening.
func (c Changes) Warnings() (diags hcl.Diagnostics) {
	for _, change := range c.with(Wider) {
		diags = append(diags, dsl.Warningf(change.at, "Widens what an agent can do", "%s", change))
	}
	return diags
}
