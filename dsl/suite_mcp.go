package dsl

import (
	"encoding/json"
	"time"

	"github.com/hashicorp/hcl/v2"
)

// ToolAnswer is what a fixture that stands in for an MCP server answers to the calls of one tool.
type ToolAnswer struct {
	Source
	// Name is the server's own for the tool.
	Name    string          `label:"name"`
	Body    string          `hcl:"body"`
	JSON    json.RawMessage `hcl:"json"`
	IsError bool            `hcl:"is_error"`
	Delay   time.Duration   `hcl:"delay"`
}

func (t *ToolAnswer) check() hcl.Diagnostics {
	if t.Has("body") && t.Has("json") {
		return hcl.Diagnostics{Errorf(t.At("json"), "Conflicting attributes",
			"A tool has one answer. Keep either body or json.")}
	}
	return nil
}

func (f *Fixture) checkMCP() hcl.Diagnostics {
	switch {
	case f.Has("mcp") && f.Forbidden:
		return hcl.Diagnostics{Errorf(f.At("mcp"), "Conflicting attributes",
			"A forbidden host must get no calls, so there are none to answer. Remove mcp or forbidden.")}
	case f.Has("mcp") && f.Has("openapi"):
		return hcl.Diagnostics{Errorf(f.At("mcp"), "Conflicting attributes",
			"A fixture stands in for one block. Remove mcp or openapi, and answer for the other with routes.")}
	case !f.Has("mcp") && len(f.Tools) > 0:
		return hcl.Diagnostics{Errorf(f.Tools[0].Range, "Missing attribute",
			`Only an MCP server has tools. Add mcp = "BLOCK" to the fixture.`)}
	}
	return nil
}
