package runtime

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/skrun/skrun/runtime/internal/check"
	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/search"
	"github.com/skrun/skrun/runtime/tool"
)

// The tools that a profile with discovery = "search" lists. Every other tool's name has a hyphen.
const (
	searchTools  = "search_tools"
	describeTool = "describe_tool"
	callTool     = "call_tool"
)

const (
	searchSchema = `{"type":"object","properties":{` +
		`"query":{"type":"string","minLength":1,"maxLength":1000,` +
		`"description":"The action and what it acts on, in a few words, such as \"list comments on an issue\"."},` +
		`"limit":{"type":"integer","minimum":1,"maximum":50,` +
		`"description":"How many tools to return. The default is 10."}` +
		`},"required":["query"],"additionalProperties":false}`
	nameProperty   = `"name":{"type":"string","description":"The tool's name, as search_tools gave it."}`
	needsName      = `},"required":["name"],"additionalProperties":false}`
	describeSchema = `{"type":"object","properties":{` + nameProperty + needsName
	callSchema     = `{"type":"object","properties":{` + nameProperty +
		`,"arguments":{"type":"object","description":"The tool's arguments, as its inputSchema says."}` + needsName

	defaultMatches = 10
)

var discoveryCheckers = map[string]*check.Checker{
	searchTools:  check.New(json.RawMessage(searchSchema)),
	describeTool: check.New(json.RawMessage(describeSchema)),
	callTool:     check.New(json.RawMessage(callSchema)),
}

// discovery stands in front of a set of tools, and knows of no others.
type discovery struct {
	listed toolSet
	index  func() *search.Index
}

// searchable returns the set with discovery in front of it. The index is built by the first search.
func (s toolSet) searchable() toolSet {
	index := sync.OnceValue(func() *search.Index { return search.NewIndex(s.list) })
	s.discovery = &discovery{listed: newToolSet(), index: index}
	lookup := tool.Annotations{ReadOnly: true, Idempotent: true}
	for _, t := range []*tool.Tool{{
		Name: searchTools, InputSchema: json.RawMessage(searchSchema), Annotations: lookup,
		Description: "Find the tool for a task among " + s.overview() + ". " +
			"It returns names and summaries, best first. " +
			"If none fits, search again in other words. Then use describe_tool and call_tool.",
	}, {
		Name: describeTool, InputSchema: json.RawMessage(describeSchema), Annotations: lookup,
		Description: "Get the full description and the inputSchema of a tool that search_tools found. " +
			"Do this before its first call.",
	}, {
		Name: callTool, InputSchema: json.RawMessage(callSchema), Annotations: s.worstCase(),
		Description: "Call a tool that search_tools found. " +
			"It returns that tool's JSON result, whose error is null unless the call failed.",
	}} {
		s.discovery.listed.add(t)
	}
	return s
}

// overview tells a model what there is to search, as in "1235 tools (github, web)".
func (s toolSet) overview() string {
	const maxNamed = 20
	var blocks []string
	for _, t := range s.list {
		blocks = append(blocks, t.Block)
	}
	blocks = slices.Compact(blocks)
	if len(blocks) > maxNamed {
		blocks = append(blocks[:maxNamed], "and more")
	}
	return fmt.Sprintf("%d tools (%s)", len(s.list), strings.Join(blocks, ", "))
}

// worstCase gives hints that hold for every tool, as a client may decide by them whether to ask its user.
func (s toolSet) worstCase() tool.Annotations {
	all := tool.Annotations{ReadOnly: true, Idempotent: true}
	for _, t := range s.list {
		all.ReadOnly = all.ReadOnly && t.Annotations.ReadOnly
		all.Idempotent = all.Idempotent && t.Annotations.Idempotent
		all.Destructive = all.Destructive || t.Annotations.Destructive
		all.OpenWorld = all.OpenWorld || t.Annotations.OpenWorld
	}
	return all
}

// shown is the set as clients are shown it.
func (s toolSet) shown() toolSet {
	if s.discovery != nil {
		return s.discovery.listed
	}
	return s
}

// Reachable lists the tools that this view can run. It differs from Tools only under discovery = "search".
func (c *Catalog) Reachable() []*tool.Tool { return c.offered.list }

// Target returns the tool and the arguments that a call is really for. They differ from those given
// only for a well-formed call_tool of a tool that this view can run.
func (c *Catalog) Target(name string, arguments json.RawMessage) (string, json.RawMessage) {
	if name != callTool || c.offered.discovery == nil {
		return name, arguments
	}
	// The inner arguments stay text, so that they mean exactly what they would in a direct call.
	var call struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	}
	_, fault := discoveryCheckers[callTool].Parse(arguments)
	if fault != nil || json.Unmarshal(arguments, &call) != nil || c.offered.byName[call.Name] == nil {
		return name, arguments
	}
	var quoted string
	for len(call.Arguments) > 0 && call.Arguments[0] == '"' && json.Unmarshal(call.Arguments, &quoted) == nil {
		call.Arguments = json.RawMessage(quoted)
	}
	return call.Name, call.Arguments
}

// discover answers a call that names none of the view's real tools.
func (c *Catalog) discover(name string, raw json.RawMessage) tool.Result {
	if c.offered.shown().byName[name] == nil {
		return tool.Result{Error: c.unknownTool(name)}
	}
	arguments, err := discoveryCheckers[name].Parse(raw)
	if err != nil {
		return tool.Result{Error: err}
	}
	if name == searchTools {
		return c.offered.discovery.search(arguments)
	}
	wanted := arguments["name"].(string)
	t := c.offered.byName[wanted]
	if t == nil { // always so for call_tool, or Target would have unwrapped it
		return tool.Result{Error: c.unknownTool(wanted)}
	}
	return answer(struct {
		*tool.Tool
		Approval bool `json:"needs_approval,omitempty"`
	}{t, t.Approval})
}

type match struct {
	Name     string `json:"name"`
	Summary  string `json:"summary"`
	Method   string `json:"method,omitempty"`
	Path     string `json:"path,omitempty"`
	Approval bool   `json:"needs_approval,omitempty"`
}

func (d *discovery) search(arguments check.Arguments) tool.Result {
	limit := int64(defaultMatches)
	if given, ok := arguments["limit"].(json.Number); ok {
		limit, _ = given.Int64() // the schema has checked it
	}
	matches := []match{}
	for _, t := range d.index().Search(arguments["query"].(string), int(limit)) {
		matches = append(matches, match{
			Name: t.Name, Summary: search.Summary(t), Method: t.Method, Path: t.Path, Approval: t.Approval,
		})
	}
	result := answer(matches)
	if len(matches) == 0 {
		result.Note = "No tool matches. Try other words."
	}
	return result
}

func answer(value any) tool.Result {
	body, _ := jsontree.Marshal(value) // tools are always valid JSON
	return tool.Result{Body: body}
}
