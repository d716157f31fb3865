package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/openapi"
)

// MaxListBytes is the size of the largest list of tools.
const MaxListBytes = 32 << 20

// List is a server's tools, whole, in the order of their names.
type List []jsontree.Value

// ParseList reads a file that holds {"tools": […]}.
func ParseList(text []byte) (List, error) {
	file, err := jsontree.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	if file.Get("tools").Kind != jsontree.List {
		return nil, errors.New(`it is not a list of tools, which "skrun vendor" writes as {"tools": […]}`)
	}
	return newList(file.Get("tools").Items())
}

func newList(tools []jsontree.Value) (List, error) {
	if len(tools) == 0 {
		return nil, errors.New("the list has no tools")
	}
	for i, t := range tools {
		name := nameOf(t)
		switch schema := t.Get("inputSchema"); {
		case t.Get("name").Kind != jsontree.String || strings.TrimSpace(name) == "":
			return nil, fmt.Errorf("tool number %d has no name", i+1)
		case strings.ContainsFunc(name, unicode.IsControl):
			return nil, fmt.Errorf("the name %q holds a control character", name)
		case !schema.IsEmpty() && schema.Kind != jsontree.Object:
			return nil, fmt.Errorf("the inputSchema of %q is not an object", name)
		}
	}
	slices.SortFunc(tools, func(a, b jsontree.Value) int { return cmp.Compare(nameOf(a), nameOf(b)) })
	for i := 1; i < len(tools); i++ {
		if nameOf(tools[i]) == nameOf(tools[i-1]) {
			return nil, fmt.Errorf("two tools are named %q", nameOf(tools[i]))
		}
	}
	return tools, nil
}

func nameOf(t jsontree.Value) string { return t.Get("name").Text }

// find returns the tool of a name, or an absent value.
func (l List) find(name string) jsontree.Value {
	byName := func(t jsontree.Value, name string) int { return cmp.Compare(nameOf(t), name) }
	if i, found := slices.BinarySearchFunc(l, name, byName); found {
		return l[i]
	}
	return jsontree.Value{}
}

// File is the text that "skrun vendor" writes.
func (l List) File() []byte {
	text := jsontext.Value(jsontree.Value{}.With("tools", jsontree.NewList(l...)).JSON())
	_ = text.Indent(jsontext.WithIndent("  ")) // it is valid
	return append(text, '\n')
}

// Changes says, in a line for each tool, how another list differs. The order of tools and of keys does not count.
func (l List) Changes(next List) (lines []string) {
	for _, t := range next {
		if old := l.find(nameOf(t)); !old.Exists() {
			lines = append(lines, nameOf(t)+" is new")
		} else if !old.Equal(t) {
			lines = append(lines, nameOf(t)+" has changed")
		}
	}
	for _, t := range l {
		if !next.find(nameOf(t)).Exists() {
			lines = append(lines, nameOf(t)+" is gone")
		}
	}
	return lines
}

// Procedures is what the compiler needs of each tool.
func (l List) Procedures() []openapi.Procedure {
	all := make([]openapi.Procedure, len(l))
	for i, t := range l {
		hint := t.Get("annotations").Get("readOnlyHint")
		all[i] = openapi.Procedure{
			Name:        strings.Clone(nameOf(t)),
			Description: strings.Clone(cmp.Or(t.Get("description").Text, t.Get("title").Text)),
			Schema:      schemaOf(t),
			Reads:       string(hint.JSON()) == "true",
		}
	}
	return all
}

// schemaOf returns the schema of a tool's arguments. A tool takes none if it has no schema, or if its schema holds
// only an empty "properties", which is how the SDKs write a tool without arguments.
func schemaOf(t jsontree.Value) []byte {
	schema := t.Get("inputSchema")
	constraints := schema.Without("$schema", "type", "title", "description")
	if schema.Get("required").IsEmpty() {
		constraints = constraints.Without("required")
	}
	if schema.Kind == jsontree.Object && string(constraints.JSON()) != `{"properties":{}}` {
		return schema.JSON()
	}
	return []byte(`{"type":"object","additionalProperties":false}`)
}
