// Package openapi makes a tool of each operation that an openapi block selects from its spec.
package openapi

import (
	"context"
	"encoding/json"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/internal/check"
	"github.com/skrun/skrun/runtime/internal/openapi/bind"
	"github.com/skrun/skrun/runtime/internal/openapi/reply"
	"github.com/skrun/skrun/runtime/internal/shape"
	"github.com/skrun/skrun/runtime/tool"
)

// Import is a compiled openapi block. It is immutable, and keeps nothing of the spec's text.
type Import struct {
	Tools []*tool.Tool
	// Auth holds the block's auth blocks, with what the spec says of each api_key filled in.
	Auth []*dsl.Auth
	// ServerURL is the block's server_url with its variables at their values, or empty.
	ServerURL string

	operations map[string]callable // by the tool's name
}

type callable struct {
	plan   *bind.Plan
	filter *shape.Filter
	// shadowed are the other operations that a path value could spell, and that the policy treats differently.
	shadowed []shadowedOperation
}

// Preparer ties the import's tools to a gate. A reader that is not nil may read their successful replies.
func (im *Import) Preparer(gate *egress.Gate, reader tool.ResponseReader) tool.Preparer {
	return func(t *tool.Tool, arguments json.RawMessage) (tool.Call, *tool.Error) {
		op := im.operations[t.Name]
		decoded, refusal := check.DecodeArguments(arguments)
		if refusal == nil {
			refusal = check.Invalid(op.plan.Check(decoded, arguments)...)
		}
		if refusal != nil {
			return tool.Call{}, refusal
		}
		request, refusal := op.plan.Request(decoded, arguments)
		if refusal != nil {
			return tool.Call{}, refusal
		}
		if len(request.URL) > allow.MaxURLLength {
			return tool.Call{}, tool.Errorf(tool.InvalidArguments, "the URL would be longer than %d bytes: give less", allow.MaxURLLength)
		}
		if refusal = checkShadowed(op.shadowed, request.URL); refusal != nil {
			return tool.Call{}, refusal
		}
		checked, refusal := gate.Check(request.URL)
		if refusal != nil {
			return tool.Call{Request: tool.Request{URL: request.URL}}, refusal
		}
		request.URL = checked.String()
		run := func(ctx context.Context) tool.Result {
			return reply.Fetch(ctx, gate, egress.Request{
				Method: request.Method, URL: checked, Header: request.Header, Body: request.Body,
				Limits: t.Limits, Auth: t.Auth, Operation: t.Operation,
			}, reply.Options{Filter: op.filter, Reader: reader})
		}
		return tool.Call{Request: request, Run: run}, nil
	}
}
