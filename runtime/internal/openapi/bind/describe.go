package bind

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/openapi/schema"
	"github.com/skrun/skrun/runtime/internal/openapi/wire"
	"github.com/skrun/skrun/runtime/tool"
)

// MediaTypes lists the types that the body can be sent as, the default first.
func (p *Plan) MediaTypes() []string {
	if p.body == nil || p.body.root.split && p.body.root.children == nil && tool.IsRead(p.method) {
		return nil
	}
	types := make([]string, len(p.body.media))
	for i, m := range p.body.media {
		types[i] = m.Type
	}
	return types
}

// Accept is the Accept header of the requests, if they have one.
func (p *Plan) Accept() string { return p.accept }

// Parameters lists the arguments, and the values that the policy fixes or constrains.
func (p *Plan) Parameters() []tool.Parameter {
	all := make([]tool.Parameter, 0, len(p.arguments))
	add := func(name Name, a *argument, within []string, r *rule) {
		described := tool.Parameter{In: name.In, Name: name.Name, Rule: r.described()}
		if a != nil && !r.pinned() {
			described.Argument, described.Required = a.name, a.required
			if len(within) > 0 {
				described.Within, described.Required = within, r.demands(false)
			}
		}
		if name.In == inBody {
			described.Style = p.body.spelling(name.Name)
		}
		all = append(all, described)
	}
	for _, param := range p.parameters {
		if param.argument != nil || param.rule.supplies() {
			add(param.Name, param.argument, nil, param.rule)
			all[len(all)-1].Style, all[len(all)-1].Slashes = param.spelling(), param.style.Spans
		}
	}
	if p.body == nil {
		return all
	}
	var listed []*rule
	p.body.root.walk(func(n *node) {
		if n.clear != nil {
			add(n.clear.Name, n.clear, nil, nil)
		}
		if n.argument == nil {
			return
		}
		at := len(all)
		add(n.argument.Name, n.argument, nil, nil)
		for _, r := range p.body.rules {
			switch keys := keysOf(r.path); {
			case slices.Equal(keys, n.path):
				all[at].Rule = r.described()
				listed = append(listed, r)
			case hasPrefix(keys, n.path):
				add(Name{inBody, strings.Join(keys, ".")}, n.argument, keys[len(n.path):], r)
				listed = append(listed, r)
			}
		}
	})
	for _, r := range p.body.rules {
		if r.supplies() && !slices.Contains(listed, r) {
			add(Name{inBody, strings.Join(keysOf(r.path), ".")}, nil, nil, r)
		}
	}
	return all
}

// Groups returns, by dotted path, what each split object of the body demands of its parts together.
// The keys that are allowed inside a whole argument are an enum, at the object's path and "(keys)".
func (p *Plan) Groups() (groups map[string]json.RawMessage) {
	if p.body == nil {
		return nil
	}
	add := func(path []string, shape *schema.Shape) {
		if groups == nil {
			groups = map[string]json.RawMessage{}
		}
		groups[strings.Join(path, ".")] = schema.Complete(shape)
	}
	p.body.root.walk(func(n *node) {
		for _, f := range p.body.keyLists {
			if path := keysOf(f.path); n.argument != nil && hasPrefix(path, n.path) {
				add(append(path, "(keys)"), f.names())
			}
		}
		var required []string
		for _, child := range n.children {
			if child.required && (child.split || child.argument != nil && !child.argument.required) {
				required = append(required, child.key)
			}
		}
		if n.split && (required != nil || n.shape.BindsProperties()) {
			group := n.shape.Clone()
			group.Types, group.Properties, group.Required, group.Closed = 0, nil, required, false
			add(n.path, group)
		}
	})
	return groups
}

// Payloads returns what each media type takes of a body that stays whole, or nil if they all take the same.
func (p *Plan) Payloads() map[string]json.RawMessage {
	b := p.body
	if b == nil || !slices.ContainsFunc(b.payloads, func(shape *schema.Shape) bool { return shape != b.payloads[0] }) {
		return nil
	}
	payloads := map[string]json.RawMessage{}
	for i, m := range b.media {
		payloads[m.Type] = schema.Complete(objectWith(payloadName, b.payloads[i]))
	}
	return payloads
}

// KeepsSlashes reports whether a path value may hold slashes.
func (p *Plan) KeepsSlashes() bool {
	return slices.ContainsFunc(p.parameters, func(param *parameter) bool { return param.style.Spans })
}

// StrictPath reports whether the model gives a path value, and none may climb.
func (p *Plan) StrictPath() bool {
	inPath := func(a *argument) bool { return a.In == openapi3.ParameterInPath }
	return p.strictPath && slices.ContainsFunc(p.arguments, inPath)
}

// Reserved lists the guarded names, sorted, or is nil if no argument could put one on the wire.
func (p *Plan) Reserved() []string {
	inJSON, elsewhere := p.choosesKeys()
	if !inJSON && !elsewhere {
		return nil
	}
	reserved := []string{}
	for name, owner := range p.guarded {
		if elsewhere || owner != credential {
			reserved = append(reserved, name)
		}
	}
	slices.Sort(reserved)
	return reserved
}

// choosesKeys reports whether a key of the model's choosing can become a name in a JSON body, or elsewhere.
func (p *Plan) choosesKeys() (inJSON, elsewhere bool) {
	probe := jsontree.Value{}.With("\x00", jsontree.Text("x"))
	for _, param := range p.parameters {
		if param.argument == nil || !mayBe(param.shape, schema.Object) {
			continue
		}
		spreads := func(pair wire.Pair) bool { return !ownName(pair.Name, param.Name.Name) }
		named := param.In == openapi3.ParameterInQuery || param.In == openapi3.ParameterInCookie
		pairs := param.style.Query(param.Name.Name, probe)
		elsewhere = elsewhere || param.form != nil || named && slices.ContainsFunc(pairs, spreads)
	}
	if p.body == nil {
		return false, elsewhere
	}
	free := p.body.root.argument != nil && p.body.topKeys() == nil
	for _, m := range p.body.media {
		open := free && mayBe(m.Shape, schema.Object) && !m.Shape.Closed
		if m.Format == wire.JSON {
			inJSON = inJSON || open
			continue
		}
		elsewhere = elsewhere || open || slices.ContainsFunc(m.Shape.Properties, func(field schema.Property) bool {
			spreads := func(name string) bool { return !ownName(name, field.Name) }
			names := m.Names(jsontree.Member{Key: field.Name, Value: probe})
			return mayBe(field.Shape, schema.Object) && slices.ContainsFunc(names, spreads)
		})
	}
	return inJSON, elsewhere
}

func mayBe(shape *schema.Shape, kinds schema.Types) bool {
	if shape.Types != 0 {
		return shape.Types&kinds != 0
	}
	return slices.ContainsFunc(shape.Alternatives(), func(a *schema.Shape) bool {
		return a.Types == 0 || a.Types&kinds != 0
	})
}

// names is the shape of the keys that the list allows.
func (f keyList) names() *schema.Shape {
	names := new(schema.Shape)
	for _, key := range f.keys {
		names.Enum = append(names.Enum, jsontree.Text(key))
	}
	return names
}

func (r *rule) described() tool.Rule {
	if r == nil {
		return tool.Rule{}
	}
	described := tool.Rule{
		Value: r.fixed.JSON(), Default: r.fallback.JSON(), Required: r.requires(),
		Pattern: r.Pattern, Minimum: r.Minimum, Maximum: r.Maximum, Asks: r.Asks(),
		Examples: r.Examples(),
		Optional: r.Required != nil && !*r.Required,
	}
	if r.callerShape != nil {
		described.ValueCaller, described.EnumCaller = string(r.ValueCaller), string(r.EnumCaller)
		described.CallerSchema = r.callerSchema
	}
	for _, choice := range r.choices {
		described.Enum = append(described.Enum, choice.JSON())
	}
	return described
}

// spelling says how the parameter is written, unless that is as usual for its location.
func (p *parameter) spelling() string {
	style := p.style
	if !mayBe(p.shape, schema.Array|schema.Object) { // only those can be exploded
		style.Explode = wire.NewStyle(p.In, style.Name, nil, false).Explode
	}
	if style.IsDefault(p.In) || p.In == inServer {
		return ""
	}
	return style.String()
}

// spelling says how the field at a dotted path is written, or each field if the path is empty.
func (b *body) spelling(dotted string) string {
	var notes []string
	for _, m := range b.media {
		if m.Format != wire.Form && m.Format != wire.Multipart {
			continue
		}
		for _, field := range m.Shape.Properties {
			if rest, within := strings.CutPrefix(dotted, field.Name); within && (rest == "" || rest[0] == '.') {
				notes = append(notes, m.Spelling(field.Name))
			} else if dotted == "" && m.Spelling(field.Name) != "" {
				notes = append(notes, field.Name+": "+m.Spelling(field.Name))
			}
		}
	}
	slices.Sort(notes)
	return strings.TrimPrefix(strings.Join(slices.Compact(notes), "; "), "; ")
}
