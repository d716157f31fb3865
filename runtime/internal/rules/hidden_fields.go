package rules

import (
	"context"

	"github.com/skrun/skrun/runtime/internal/authority"
	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/internal/shape"
	"github.com/skrun/skrun/runtime/tool"
)

// HiddenFields compiles a tool's hide_fields, and makes the rule that records and probes them. It stops no
// call: the pipeline hides, once every rule has seen the whole reply.
func HiddenFields(subject extension.Subject) extension.Rule {
	t := subject.Tool
	if t == nil || len(t.HideFields) == 0 {
		return nil
	}
	var err error
	if t.Hider, err = shape.NewHider(t.HideFields); err != nil {
		subject.Fail(t.At("hide_fields"), "Invalid value", `Invalid hide_fields: %v, such as "email" or "*_url".`, err)
		return nil
	}
	return hiddenFields{tool: t}
}

type hiddenFields struct {
	forgetful
	tool *extension.Tool
}

func (r hiddenFields) Describe(w *authority.Writer) {
	for _, glob := range r.tool.HideFields {
		authority.HiddenFields.Write(w, r.tool.At("hide_fields"), shape.FoldName(glob))
	}
}

func (hiddenFields) MayAsk() bool { return false }

func (hiddenFields) Before(context.Context, *extension.Invocation) extension.Verdict {
	return extension.Verdict{}
}

func (hiddenFields) Probes() []tool.Probe { return nil }
