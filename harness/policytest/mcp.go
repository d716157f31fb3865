package policytest

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/tool"
)

// mcpServer is a host that stands in for the server of an mcp block.
type mcpServer struct {
	block   string
	standIn tool.StandIn
	// answers is by the server's name for a tool. The labState's lock guards it.
	answers map[string]toolAnswer
}

type toolAnswer struct {
	http.Handler
	isError bool
}

// ServeMCP makes a host stand in for the server of an mcp block. It checks each call against the block's file.
// A tool answers as AnswerTool has said, or else as a route does, or else with an empty object.
func (l *Lab) ServeMCP(host, block string) error {
	standIn, err := l.sealed.contract(tool.MCP, block)
	if err != nil {
		return err
	}
	server := &mcpServer{block, standIn, map[string]toolAnswer{}}
	l.mu.Lock()
	l.mcpServers[host] = server
	l.mu.Unlock()
	speakMCP(l.Host(host), func(r *http.Request, name string, routed http.Handler) toolAnswer {
		byDefault, faults := standIn(r)
		l.mu.Lock()
		defer l.mu.Unlock()
		switch own, isAnswered := server.answers[name]; {
		case len(faults) > 0:
			l.violations = append(l.violations,
				fmt.Sprintf("The call of %s breaks the spec of mcp %q: %s.", name, block, strings.Join(faults, "; ")))
			return toolAnswer{Handler: fixtures.Response{Status: http.StatusBadRequest}}
		case isAnswered:
			return own
		case routed != nil:
			return toolAnswer{Handler: routed}
		}
		return toolAnswer{Handler: byDefault}
	})
	return nil
}

// speakMCP puts a server's answers to calls into the protocol's form. Other requests go by its routes.
func speakMCP(server *fixtures.Server, answerOf func(r *http.Request, name string, routed http.Handler) toolAnswer) {
	server.Intercept(func(r *http.Request, routed http.Handler) http.Handler {
		switch request := fixtures.ReadMCP(r); {
		case request.IsDiscovery():
			return request.Discovered()
		case request.Tool != "":
			answer := answerOf(r, request.Tool, routed)
			return request.Answer(answer.Handler, answer.isError)
		}
		return routed
	})
}

// AnswerTool sets what a tool answers on a host that ServeMCP has set up. The name is the server's own.
func (l *Lab) AnswerTool(host, name string, answer http.Handler, isError bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	server := l.mcpServers[host]
	if server == nil {
		return fmt.Errorf("%s stands in for no mcp block", host)
	}
	server.answers[name] = toolAnswer{answer, isError}
	return checkListed(server.standIn, server.block, name)
}

// checkListed finds a tool's name that is not in a block's file.
func checkListed(standIn tool.StandIn, block, name string) error {
	call := `{"params":{"name":` + string(tool.AppendString(nil, name)) + `}}`
	if answer, _ := standIn(&http.Request{Body: io.NopCloser(strings.NewReader(call))}); answer == nil {
		return fmt.Errorf("the spec of mcp %q has no tool %q; use the server's own name for it", block, name)
	}
	return nil
}

// checkMCPFixture reports a block or a tool that the policy does not have.
func (s *Sealed) checkMCPFixture(fixture *dsl.Fixture) (diags hcl.Diagnostics) {
	if !fixture.Has("mcp") {
		return nil
	}
	standIn, err := s.contract(tool.MCP, fixture.MCP)
	if err != nil {
		return hcl.Diagnostics{dsl.Errorf(fixture.At("mcp"), "Invalid value", "Invalid mcp: %v", err)}
	}
	for _, t := range fixture.Tools {
		if err := checkListed(standIn, fixture.MCP, t.Name); err != nil {
			diags = append(diags, dsl.Errorf(t.Range, "Unknown tool", "Invalid tool: %v.", err))
		}
	}
	return diags
}

// stageMCP sets up a fixture that has the attribute mcp.
func (l *Lab) stageMCP(fixture *dsl.Fixture) error {
	if err := l.ServeMCP(fixture.Host, fixture.MCP); err != nil {
		return err
	}
	for _, t := range fixture.Tools {
		answer := responseOf(&dsl.Route{Body: t.Body, JSON: t.JSON, Delay: t.Delay})
		if err := l.AnswerTool(fixture.Host, t.Name, answer, t.IsError); err != nil {
			return err
		}
	}
	return nil
}

// isMCPHost reports whether a host is where the calls of some mcp block go.
func (s *Sealed) isMCPHost(host string) bool {
	return slices.ContainsFunc(s.catalog.Blocks(), func(block *runtime.Block) bool {
		if block.Kind != tool.MCP || len(block.Tools) == 0 {
			return false
		}
		u, err := allow.Parse(block.Tools[0].Operation.Servers[0])
		return err == nil && hostOf(u) == host
	})
}
