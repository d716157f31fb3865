package runtime_test

import (
	"context"
	"fmt"

	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/internal/authority"
	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/internal/shape"
	"github.com/skrun/skrun/runtime/tool"
)

func init() {
	runtime.AddRule(func(subject extension.Subject) extension.Rule {
		if block, ok := subject.Block.(*shoutBlock); ok && subject.Tool != nil && block.Taboo != "" {
			return taboo{block.Taboo, subject.Tool}
		}
		return nil
	})
}

// taboo is a toy rule. It refuses one word, and asks a person about a question.
type taboo struct {
	word string
	tool *extension.Tool
}

var tabooKey = authority.NewSet(authority.ToolSection, "taboo",
	authority.Guards(authority.RiskPin, "may no longer say %s", "may now say %s"))

func (t taboo) Describe(w *authority.Writer)                             { tabooKey.Write(w, t.tool.Home(), t.word) }
func (taboo) MayAsk() bool                                               { return true }
func (taboo) After(context.Context, *extension.Invocation, *shape.Reply) {}

func (t taboo) Before(_ context.Context, call *extension.Invocation) (verdict extension.Verdict) {
	switch call.Arguments["word"] {
	case t.word:
		verdict.Refusal = tool.Errorf(tool.InvalidArguments, "that word is taboo")
	case "why?":
		verdict.Ask = &extension.Question{Why: "it is a question"}
	}
	return verdict
}

func (t taboo) Probes(extension.Drafts) []tool.Probe {
	calls := tool.ProbeCalls{Allowed: []byte(`{"word":"fine"}`), Refused: fmt.Appendf(nil, `{"word":%q}`, t.word)}
	return []tool.Probe{{
		Group: "taboos", Name: "the taboo word", Tool: t.tool.Tool, Codes: []tool.Code{tool.InvalidArguments},
		Calls: func() (tool.ProbeCalls, error) { return calls, nil },
	}}
}
