// Package openapi makes a tool of each operation that an openapi block selects from its spec.
package openapi

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/internal/jq"
	"github.com/skrun/skrun/runtime/internal/openapi/bind"
	"github.com/skrun/skrun/runtime/internal/openapi/reply"
	"github.com/skrun/skrun/runtime/internal/probe"
	"github.com/skrun/skrun/runtime/internal/shape"
	"github.com/skrun/skrun/runtime/tool"
)

// imported is a compiled openapi block. It is immutable, and keeps nothing of the spec's text.
type imported struct {
	block      *dsl.OpenAPI
	traits     extension.Traits
	tools      []*extension.Tool
	operations map[string]callable // by the tool's name
	omissions  []omission
	// servers holds each base URL as the gate spells it, by the spec's spelling.
	servers map[string]string
}

type callable struct {
	plan   *bind.Plan
	filter *jq.Program
	// own is the policy's operation block for it, which may be empty.
	own *dsl.Operation
	// shadowed are the other operations whose paths fit this one's template, which is segments.
	shadowed []shadowedOperation
	segments []segment
	// routes holds all the spec's operations of the same method.
	routes *pathTree
}

func (im *imported) add(op *operation) {
	op.own = op.settings
	if op.tool.Path != "" { // a procedure has none
		op.showPins()
	}
	im.operations[op.tool.Name] = op.callable
	hidden := op.own.HideFields
	if hidden == nil {
		hidden = im.block.HideFields
	}
	im.tools = append(im.tools, &extension.Tool{
		Tool: op.tool, Own: op.settings.Source, Check: op.plan.Check, RefusedAt: op.plan.RefusedAt, Filter: op.filter,
		Declares:   op.plan.Declares,
		HideFields: hidden, Values: op.plan.RuledValues(),
	})
	for _, written := range op.tool.Operation.Servers {
		if _, known := im.servers[written]; !known {
			u, _ := allow.Parse(written) // an invalid one has been reported
			im.servers[written] = strings.TrimRight(u.String(), "/")
		}
	}
}

func (im *imported) Tools() []*extension.Tool { return im.tools }

func (im *imported) Traits() extension.Traits {
	traits := im.traits
	var hosts []string
	for _, server := range slices.Sorted(maps.Keys(im.servers)) {
		if u, err := allow.Parse(server); err == nil && !slices.Contains(hosts, strconv.Quote(u.Authority())) {
			hosts = append(hosts, strconv.Quote(u.Authority()))
		}
	}
	traits.HostsAdvice = "A spec alone grants nothing. Say where the API is:\n\n" +
		"  server_url = \"https://api.example.com\""
	if hosts != nil {
		traits.HostsAdvice = "A spec alone grants nothing. Set server_url, or allow the servers that it names:\n\n" +
			"  allowed_hosts = [" + strings.Join(hosts, ", ") + "]"
	}
	return traits
}

func (im *imported) Prepare(call *extension.Invocation) (extension.Run, *tool.Error) {
	op := im.operations[call.Tool.Name]
	if refusal := op.plan.Request(call); refusal != nil {
		return nil, refusal
	}
	request := call.Request
	if len(request.URL) > allow.MaxURLLength {
		const format = "the URL would be longer than %d bytes: give less"
		return nil, tool.Errorf(tool.InvalidArguments, format, allow.MaxURLLength)
	}
	if refusal := op.checkShadowed(call, request.URL); refusal != nil {
		return nil, refusal
	}
	return func(ctx context.Context, session *egress.Session) shape.Reply {
		outgoing := egress.Request{Method: request.Method, URL: call.URL, Header: request.Header, Body: request.Body}
		outgoing.Effect = egress.EffectOf(call.Tool.Tool)
		return reply.Fetch(ctx, session, outgoing, reply.Options{Reader: call.State.ReadResponse, PDF: im.block.PDF})
	}, nil
}

func (im *imported) Sample(t *extension.Tool, try extension.Trial) (tool.Sample, error) {
	return probe.Sample(t.Tool, try)
}

func (im *imported) Probes(try extension.Trial) []tool.Probe {
	return append(im.argumentProbes(try), im.selectionProbes(try)...)
}

func (im *imported) argumentProbes(try extension.Trial) []tool.Probe {
	probes := probe.Parameters(im.tools, try)
	for _, t := range im.tools {
		probes = append(probes, probe.Unlisted(t.Tool, im.operations[t.Name].plan.Unlisted, try)...)
	}
	return probes
}

func (im *imported) Guesses(t *extension.Tool, u allow.URL) []bind.Guess {
	return im.operations[t.Name].plan.Guesses(u)
}
