package mcp

import (
	"fmt"
	"io"
	"net/http"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/internal/check"
	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/tool"
)

// openStandIn reads a block's file afresh, for a fixture that checks each call against it. The fixture speaks the
// protocol, so the answer here is only a tool's: an empty object.
func openStandIn(policy *dsl.Policy, block *dsl.MCP) (tool.StandIn, error) {
	list, err := readList(policy, block)
	if err != nil {
		return nil, err
	}
	empty := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = jsonType
		_, _ = io.WriteString(w, "{}") // the client may have gone
	})
	return func(r *http.Request) (http.Handler, []string) {
		body, _ := io.ReadAll(r.Body) // a fixture holds it in memory
		sent, _ := jsontree.Parse(body)
		name, arguments := sent.Get("params").Get("name").Text, sent.Get("params").Get("arguments").JSON()
		listed := list.find(name)
		if !listed.Exists() {
			return nil, []string{fmt.Sprintf("it has no tool %q", name)}
		}
		decoded, refusal := check.DecodeArguments(arguments)
		if refusal != nil {
			return nil, []string{refusal.Detail}
		}
		checker := check.New(schemaOf(listed))
		if checker.Err() != nil { // the tool works around the fault, and has warned of it
			return empty, nil
		}
		return empty, checker.Check(decoded)
	}, nil
}
