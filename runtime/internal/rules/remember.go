package rules

import (
	"context"
	"slices"

	"github.com/skrun/skrun/runtime/internal/authority"
	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/internal/known"
	"github.com/skrun/skrun/runtime/internal/shape"
	"github.com/skrun/skrun/runtime/tool"
)

// Remember makes the rule that learns known values from a tool's successful replies. It stops no call.
func Remember(subject extension.Subject) extension.Rule {
	t := subject.Tool
	if t == nil {
		return nil
	}
	var r remember
	for _, set := range subject.Known {
		isNamed := func(source *known.Source) bool { return source.Matches(t.Name) }
		t.IsSource = t.IsSource || slices.ContainsFunc(slices.Concat(set.Lookups, set.Remembers), isNamed)
		for _, source := range set.Remembers {
			if isNamed(source) {
				r = append(r, lesson{set, source})
			}
		}
	}
	if r == nil {
		return nil
	}
	return r
}

// A lesson is one remember block that names the tool.
type lesson struct {
	set    *known.Set
	source *known.Source
}

type remember []lesson

// Describe writes nothing, since each set's own section names the tools that it learns from.
func (remember) Describe(*authority.Writer) {}

func (remember) MayAsk() bool { return false }

func (remember) Before(context.Context, *extension.Invocation) extension.Verdict {
	return extension.Verdict{}
}

// After leaves the call unharmed by any failure: a value that is not remembered only costs a question.
func (r remember) After(ctx context.Context, call *extension.Invocation, reply *shape.Reply) {
	if call.Purpose == extension.ToLookUp { // the caller does not get that reply
		return
	}
	for _, l := range r {
		if !l.set.IsUsed() {
			continue
		}
		outputs, _ := l.source.Outputs(ctx, call.Caller, call.Tool.Tool, reply)
		if members := l.set.Members(outputs); members != nil {
			_ = call.State.Store.Remember(ctx, storedName(call, l.set), members, l.set.TTL)
		}
	}
}

// Probes is empty, since the rules that use a set probe its sources.
func (remember) Probes(extension.Drafts) []tool.Probe { return nil }
