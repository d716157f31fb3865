// Package bind decides which arguments an operation offers a model, and turns arguments into a request.
//
// The policy's rules are shown in the arguments' schema, but they are enforced on the assembled
// request, so they hold however the model is asked to spell it.
package bind

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/openapi/schema"
	"github.com/skrun/skrun/runtime/internal/openapi/spec"
	"github.com/skrun/skrun/runtime/internal/openapi/wire"
)

// The locations of a value, beyond those of OpenAPI's parameters.
const (
	inBody   = "body"
	inServer = "server"
)

// Options is what the policy says about one operation.
type Options struct {
	ID          string           // for diagnostics
	Home        hcl.Range        // for diagnostics too: the operation's block, or else the spec
	Shared      []*dsl.Parameter // the block's parameter blocks
	Operation   *dsl.Operation   // never nil
	Dynamic     bool
	KeepShape   bool // the arguments are the body's own properties, as it names them
	Namespacing bool
	Separator   string
	MaxName     int
	Room        int    // for the schema that the model is shown, in bytes
	Supplied    []Name // by auth and the block's headers
	Server      Server
	ValueCache  *ValueCache
	Advice      func(dsl.ValueRules) string // words the rules that no schema states
}

// Name is the location and name of a value on the wire.
type Name struct{ In, Name string }

func (n Name) is(in, name string) bool {
	return n.In == in && (n.Name == name || in == openapi3.ParameterInHeader && strings.EqualFold(n.Name, name))
}

// Server is a base URL with no final slash, in which the model may fill in some {variables}.
type Server struct {
	URL       string
	Variables []Variable
}

// Variable is a server variable that the model may set.
type Variable struct {
	Name string
	*openapi3.ServerVariable
}

// Plan turns the arguments of one operation into requests. Once Bind has applied the policy, it is immutable.
type Plan struct {
	method     string
	template   spec.Template
	server     string
	accept     string
	parameters []*parameter
	body       *body // nil if there is none
	arguments  []*argument
	aliases    map[string]string // plain names of leaves, to their namespaced ones
	guarded    map[string]string // folded names that only one source may put on the wire, to that source
	strictPath bool              // the policy binds this operation, so no path value may climb out of it
	checkers   []checker
	// otherKeys is the shape of any argument that the body does not declare. It is nil if there may be none.
	otherKeys *schema.Shape
	// unlisted are the arguments that the policy's list leaves out. With declared and separator, they serve only tests.
	unlisted  []*argument
	declared  []Name
	separator string
	ruled     []ruledValue
}

// parameter is a value outside the body.
type parameter struct {
	Name
	style    wire.Style
	form     *wire.Media // for a parameter that is the whole query, written as a form
	shape    *schema.Shape
	required bool
	ignored  bool // a model is offered it only if the policy names it
	rule     *rule
	argument *argument // nil if the model has no say
}

// argument is one thing that a model may give.
type argument struct {
	Name              // on the wire; in a body, the dotted path
	path     []string // in a body
	name     string   // as the model knows it
	renamed  *rule
	shape    *schema.Shape
	required bool
	// clearable is set if the argument is part of an object that the model may set to null instead.
	clearable bool
}

// New starts a plan from the spec alone. The operation is not needed afterwards.
func New(op *spec.Operation, shapes *schema.Builder) *Plan {
	p := &Plan{method: op.Method, template: op.Template, accept: accept(op.Produces)}
	for _, in := range []string{"path", "query", spec.InQueryString, "header", "cookie"} {
		for _, declared := range op.Parameters {
			if declared.Value.In == in {
				p.addParameter(declared.Value, op.Swagger, shapes)
			}
		}
	}
	if op.RequestBody != nil {
		p.body = newBody(op.RequestBody.Value, shapes)
	}
	return p
}

// accept asks for JSON if the operation can give it, and else for anything that it declares.
func accept(produces []string) string {
	i := slices.IndexFunc(produces, func(name string) bool { return wire.Essence(name) == "application/json" })
	if i < 0 {
		i = slices.IndexFunc(produces, func(name string) bool { return wire.IsJSON(name) && !strings.Contains(name, "*") })
	}
	if i >= 0 {
		return produces[i]
	}
	return strings.Join(produces, ", ")
}

func (p *Plan) addParameter(declared *openapi3.Parameter, swagger bool, shapes *schema.Builder) {
	param := &parameter{
		Name:     Name{declared.In, declared.Name},
		style:    wire.NewStyle(declared.In, declared.Style, declared.Explode, declared.AllowReserved),
		shape:    shapes.Shape(declared.Schema),
		required: declared.Required,
	}
	param.style.Spans = declared.In == openapi3.ParameterInPath && slices.Contains(p.template.Spanning, declared.Name)
	for name, content := range declared.Content {
		param.shape, param.style.MediaType = shapes.Shape(content.Schema), name
		if media := wire.NewMedia(name, content, shapes); declared.In == spec.InQueryString && media.Format == wire.Form {
			param.form = &media
		}
	}
	list := param.shape.Items
	for list != nil && list.Delimiter != "" && len(param.style.Inner) < spec.MaxRefChain {
		param.style.Inner = append(param.style.Inner, list.Delimiter)
		list = list.Items
	}
	param.shape = param.shape.WithoutNull().Described(declared.Description)
	param.ignored = Ignored(declared, swagger)
	if declared.In != openapi3.ParameterInHeader || !egress.OwnsHeader(declared.Name) {
		p.parameters = append(p.parameters, param)
	}
}

// Ignored reports whether a parameter is a header that a model is not offered: one that OpenAPI 3 says to ignore,
// or one that would change how the request is framed, routed or read.
func Ignored(declared *openapi3.Parameter, swagger bool) bool {
	if declared.In != openapi3.ParameterInHeader {
		return false
	}
	switch strings.ToLower(declared.Name) {
	case "accept", "authorization":
		return !swagger
	case "content-type", "cookie", "x-http-method", "x-http-method-override", "x-method-override":
		return true
	}
	return egress.OwnsHeader(declared.Name)
}

// Outcome is what binding a plan to the policy gives.
type Outcome struct {
	Schema []byte // of the arguments, as the model is shown it
	// Complete writes the schema in full. It is nil unless Schema had to be cut short or respelled.
	Complete func() json.RawMessage
	// Unmatched lists the block's parameter blocks for which the operation has no parameter.
	Unmatched []*dsl.Parameter
	Diags     hcl.Diagnostics
}

// binder is a plan while the policy is applied to it.
type binder struct {
	*Plan
	Options
	Outcome
}

// Bind applies the policy. Plans may be bound concurrently.
func (p *Plan) Bind(options Options) Outcome {
	s := &binder{Plan: p, Options: options}
	p.server = options.Server.URL
	s.noteDeclared()
	supplied := func(param *parameter) bool {
		return slices.ContainsFunc(options.Supplied, func(n Name) bool { return n.is(param.In, param.Name.Name) })
	}
	p.parameters = slices.DeleteFunc(p.parameters, supplied)
	s.attachRules()
	p.parameters = slices.DeleteFunc(p.parameters, func(param *parameter) bool {
		return param.ignored && param.rule == nil
	})
	s.guardBoundNames()
	s.withholdParameters()
	s.addVariables()
	for _, param := range p.parameters {
		s.offerParameter(param)
	}
	if p.body != nil {
		s.withholdFields()
		s.offerBody()
	}
	s.nameArguments()
	if options.Operation.Arguments != nil {
		s.restrict()
	}
	s.offerClearing()
	s.addAliases()
	s.guardUnlistedNames()
	s.addCheckers()
	s.listRuledValues()
	var cut bool
	if s.Schema, cut = schema.Offered(p.root(nil), options.Room); cut {
		s.Complete = func() json.RawMessage { return schema.Complete(p.root(nil)) }
	}
	return s.Outcome
}

func (s *binder) errorf(at hcl.Range, summary, format string, args ...any) {
	s.Diags = append(s.Diags, dsl.Errorf(at, summary, "In the operation %s, %s", s.ID, fmt.Sprintf(format, args...)))
}

func (s *binder) addVariables() {
	for _, v := range s.Server.Variables {
		shape := &schema.Shape{Types: schema.String, Description: v.Description, Default: jsontree.Text(v.Default)}
		for _, choice := range v.Enum {
			shape.Enum = append(shape.Enum, jsontree.Text(choice))
		}
		shape.Enum = jsontree.Distinct(shape.Enum)
		param := &parameter{Name: Name{inServer, v.Name}, shape: shape, rule: &rule{fallback: shape.Default}}
		s.parameters = append(s.parameters, param)
	}
}

func (s *binder) offerParameter(param *parameter) {
	r := param.rule
	if r.pinned() {
		return
	}
	param.argument = &argument{Name: param.Name, shape: r.shown(param.shape), required: r.demands(param.required)}
	if r != nil && r.Name != "" {
		param.argument.renamed = r
	}
	s.arguments = append(s.arguments, param.argument)
}

// root returns the object that holds the arguments. If payload is set, it stands in for the shape of the whole body.
func (p *Plan) root(payload *schema.Shape) *schema.Shape {
	root := &schema.Shape{Types: schema.Object, Properties: make([]schema.Property, len(p.arguments))}
	root.Closed, root.Extra = p.otherKeys == nil, p.otherKeys
	for i, a := range p.arguments {
		root.Properties[i] = schema.Property{Name: a.name, Shape: a.shape}
		if payload != nil && a == p.body.root.argument {
			root.Properties[i].Shape = payload
		}
		if a.required {
			root.Required = append(root.Required, a.name)
		}
	}
	return root
}
