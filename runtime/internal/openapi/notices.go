package openapi

import (
	"cmp"
	"strings"

	"github.com/skrun/skrun/runtime/internal/wording"
	"github.com/skrun/skrun/runtime/tool"
)

// describePins adds to a tool's description the values that the policy fixes, which are not among its arguments.
// The lock records those values by themselves.
func (c *compiler) describePins(t *tool.Tool) {
	const longestValue = 100
	var pins []string
	for _, p := range t.Operation.Parameters {
		if p.Rule.Value == nil && p.Rule.ValueCaller == "" {
			continue
		}
		pin := cmp.Or(p.Name, "the body")
		if p.Rule.ValueCaller != "" {
			pin += " (the caller's own)"
		} else if !c.mayBeCredential(p) {
			pin += " = " + tool.Shorten(string(p.Rule.Value), longestValue)
		}
		pins = append(pins, pin)
	}
	if pins != nil {
		t.Description = wording.AppendParagraph(t.Description, "Fixed by the policy: "+strings.Join(pins, ", ")+".")
	}
}

// mayBeCredential reports whether a value goes where credentials do. A secret cannot be pinned, but a key that was
// pasted into a policy or a variable can.
func (c *compiler) mayBeCredential(p tool.Parameter) bool {
	for _, scheme := range c.spec.Doc.Components.SecuritySchemes {
		if isKey(scheme.Value) && strings.EqualFold(scheme.Value.Name, p.Name) {
			return true
		}
	}
	return p.In == "header" || p.In == "cookie"
}
