// Package probe makes up calls from a tool's schema: ones that it allows, and ones that break the
// policy's rules about its parameters.
package probe

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/skrun/skrun/runtime/internal/check"
	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/sample"
	"github.com/skrun/skrun/runtime/tool"
)

// variants is how many sets of made-up arguments are tried on a tool.
const variants = 6

// A drafter makes up allowed calls of one imported tool.
type drafter struct {
	tool   *tool.Tool
	try    extension.Trial
	schema func() *openapi3.Schema
}

func newDrafter(t *tool.Tool, try extension.Trial) *drafter {
	return &drafter{asSampleCaller(t), try, sync.OnceValue(func() *openapi3.Schema {
		schema := new(openapi3.Schema)
		_ = json.Unmarshal(t.InputSchema, schema) // what it cannot hold makes poorer samples, which a trial finds out
		return schema
	})}
}

// Sample makes up a call that a tool allows. The tool must have an Operation.
func Sample(t *tool.Tool, try extension.Trial) (tool.Sample, error) {
	allowed, err := newDrafter(t, try).draft(nil)
	return tool.Sample{Arguments: allowed.text}, err
}

// A draft is the arguments of an allowed call.
type draft struct {
	text      json.RawMessage
	arguments map[string]any
}

// draft returns a call that the tool accepts. It has a value for focus, unless that is nil.
func (d *drafter) draft(focus *tool.Parameter) (draft, error) {
	const maxQuotedChars = 600
	var first *tool.Error
	for attempt := range int(wholeBody+1) * variants {
		arguments := d.arguments(focus, attempt%variants, breadth(attempt/variants))
		text, _ := jsontree.Marshal(arguments) // they are plain data
		refusal := d.try(d.tool, text)
		if refusal == nil {
			return draft{text, arguments}, nil
		}
		first = cmp.Or(first, refusal)
	}
	reason := &tool.Error{Code: first.Code, Detail: tool.Shorten(first.Detail, maxQuotedChars)}
	return draft{}, fmt.Errorf("no allowed call of %s could be made up (%w)", d.tool.Name, reason)
}

// A breadth is how many of a body's optional leaves are given. An object may require some once any one is.
type breadth int

const (
	noLeaves breadth = iota
	nearbyLeaves
	wholeBody
)

// arguments makes up one set.
func (d *drafter) arguments(focus *tool.Parameter, variant int, leaves breadth) map[string]any {
	root := d.schema()
	arguments, _ := sample.Smallest(root, root.NewRef(), variant).(map[string]any)
	if arguments == nil {
		arguments = map[string]any{}
	}
	for _, p := range d.tool.Operation.Parameters {
		path := pathTo(&p)
		if p.Argument == "" {
			continue
		}
		_, given := parentOf(arguments, path)[path[len(path)-1]]
		focused := focus != nil && p.In == focus.In && p.Name == focus.Name
		parent := p.Name[:strings.LastIndex(p.Name, ".")+1]
		nearby := parent == "" || focus != nil && strings.HasPrefix(focus.Name, parent)
		wanted := p.In == "body" && (leaves == wholeBody || leaves == nearbyLeaves && nearby)
		switch {
		case p.Rule.Value != nil:
			delete(parentOf(arguments, path), path[len(path)-1])
		case focused || wanted || given && (len(breaches(p)) > 0 || p.Rule.Examples != nil):
			for depth := 1; depth < len(path); depth++ {
				if holder := parentOf(arguments, path[:depth]); holder != nil && holder[path[depth-1]] == nil {
					holder[path[depth-1]] = sample.Smallest(root, d.schemaAt(path[:depth]), variant)
				}
			}
			set(arguments, path, d.valueFor(&p, variant))
		}
	}
	return arguments
}

// valueFor makes up a value that suits both the parameter's schema and the policy's rule.
func (d *drafter) valueFor(p *tool.Parameter, variant int) any {
	if choices := p.Rule.Enum; len(choices) > 0 {
		value, _ := check.DecodeValue(choices[variant%len(choices)])
		return d.shaped(p, value)
	}
	if examples := p.Rule.Examples; examples != nil && variant >= variants/2 {
		return d.shaped(p, examples[variant%len(examples)])
	}
	return sample.Smallest(d.schema(), constrained(d.schemaAt(pathTo(p)), p.Rule), variant)
}

// constrained adds a rule's pattern and bounds to a schema.
func constrained(schema *openapi3.SchemaRef, rule tool.Rule) *openapi3.SchemaRef {
	both := &openapi3.Schema{Pattern: rule.Pattern, AllOf: openapi3.SchemaRefs{schema}}
	if least, err := rule.Minimum.Float64(); err == nil {
		both.Min = &least
	}
	if most, err := rule.Maximum.Float64(); err == nil {
		both.Max = &most
	}
	return both.NewRef()
}

// shaped puts a value in a list if the parameter is one, as its rule is then about each item.
func (d *drafter) shaped(p *tool.Parameter, value any) any {
	_, isList := value.([]any)
	wanted := sample.TypeOf(sample.Flatten(d.schema(), d.schemaAt(pathTo(p))))
	if value != nil && !isList && wanted == "array" {
		return []any{value}
	}
	return value
}

func (d *drafter) schemaAt(path []string) *openapi3.SchemaRef {
	ref := d.schema().NewRef()
	for _, name := range path {
		flat := sample.Flatten(d.schema(), ref)
		if flat.Items != nil {
			flat = sample.Flatten(d.schema(), flat.Items)
		}
		ref = flat.Properties[name]
	}
	return ref
}

// wayIn returns where a model would put a value for a fixed parameter: inside the argument that
// holds that part of the body, or else under a name of its own that means nothing else.
func (d *drafter) wayIn(fixed tool.Parameter, arguments map[string]any) []string {
	taken := map[string]bool{}
	for _, p := range d.tool.Operation.Parameters {
		if p.Argument == "" || p.Rule.Value != nil {
			continue
		}
		taken[p.Argument], taken[p.Name[strings.LastIndex(p.Name, ".")+1:]] = true, true
		rest, inside := strings.CutPrefix("."+fixed.Name, strings.TrimSuffix("."+p.Name, ".")+".")
		_, isObject := arguments[p.Argument].(map[string]any)
		if inside && isObject && p.In == "body" && fixed.In == "body" {
			return slices.Concat(pathTo(&p), strings.Split(rest, "."))
		}
	}
	name := fixed.Name
	for taken[name] {
		name = fixed.In + "_" + name
	}
	return []string{name}
}

func pathTo(p *tool.Parameter) []string { return slices.Concat([]string{p.Argument}, p.Within) }

// with pairs the draft with a call in which one value is changed, or left out if it is nil.
func (d draft) with(path []string, value any) tool.ProbeCalls {
	arguments, _ := check.DecodeArguments(d.text) // a tool has accepted them
	set(arguments, path, value)
	if value == nil {
		delete(parentOf(arguments, path), path[len(path)-1])
	}
	changed, _ := jsontree.Marshal(arguments) // they are plain data
	return tool.ProbeCalls{Allowed: d.text, Refused: changed}
}

// parentOf returns the object that holds the end of a path, or nil. A list stands for its first item.
func parentOf(object map[string]any, path []string) map[string]any {
	for _, name := range path[:len(path)-1] {
		value := object[name]
		if list, ok := value.([]any); ok && len(list) > 0 {
			value = list[0]
		}
		object, _ = value.(map[string]any)
	}
	return object
}

// set makes the objects that are missing on the way.
func set(arguments map[string]any, path []string, value any) {
	if parentOf(arguments, path) == nil {
		set(arguments, path[:len(path)-1], map[string]any{})
	}
	parentOf(arguments, path)[path[len(path)-1]] = value
}
