package rules

import (
	"context"

	"github.com/skrun/skrun/runtime/internal/authority"
	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/tool"
)

// Otherwise makes the rule that a value outside its enum, pattern or bounds goes to a person, where the
// policy says otherwise = "approval". It records that setting for all the rules about values.
func Otherwise(subject extension.Subject) extension.Rule {
	base, applies := newValueRule(subject, func(value *extension.RuledValue) bool { return value.Asks() })
	if !applies {
		return nil
	}
	return &otherwise{base}
}

type otherwise struct{ valueRule }

func (r *otherwise) Describe(w *authority.Writer) {
	for _, value := range r.values {
		authority.Otherwise.Write(w, value.Label, value.Otherwise, value.At("otherwise"))
	}
}

func (r *otherwise) Before(_ context.Context, call *extension.Invocation) (verdict extension.Verdict) {
	const maxChars = 300
	for i, value := range r.values {
		breach := call.Values[i].Breach
		if breach == "" {
			continue
		}
		why := value.Name + " is outside the policy's rule: it " + tool.Shorten(breach, maxChars)
		failure{value: value, attribute: "otherwise", why: why}.addTo(&verdict)
	}
	return verdict
}

// Probes is empty, since the kind probes each enum, pattern and bound.
func (*otherwise) Probes(extension.Drafts) []tool.Probe { return nil }
