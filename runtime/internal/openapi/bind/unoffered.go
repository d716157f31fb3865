package bind

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/skrun/skrun/runtime/internal/openapi/names"
	"github.com/skrun/skrun/runtime/internal/openapi/schema"
)

// Unlisted yields each value that the operation's arguments leave out: the place where a model would give it, and
// a function that writes the JSON Schema of an object whose member "it" is such a value.
func (p *Plan) Unlisted(yield func(path []string, holder func() json.RawMessage) bool) {
	holderOf := func(shape *schema.Shape) func() json.RawMessage {
		return func() json.RawMessage { return schema.Complete(objectWith("it", shape)) }
	}
	for _, a := range p.unlisted {
		_, isAlias := p.aliases[a.name]
		if !isAlias && !yield([]string{a.name}, holderOf(a.shape)) {
			return
		}
	}
	if p.body == nil {
		return
	}
	var wholes []*node
	p.body.root.walk(func(n *node) {
		if n.argument != nil && n.shape.Kinds() == schema.Object {
			wholes = append(wholes, n)
		}
	})
	for _, list := range p.body.keyLists {
		i := slices.IndexFunc(wholes, func(n *node) bool { return slices.Equal(n.path, keysOf(list.path)) })
		if i < 0 {
			continue
		}
		for _, property := range wholes[i].shape.Properties {
			path := []string{wholes[i].argument.name, property.Name}
			if !slices.Contains(list.keys, property.Name) && !yield(path, holderOf(property.Shape)) {
				return
			}
		}
	}
}

// noteDeclared keeps the names of the parameters, before the policy drops any, and those that the policy gives.
func (s *binder) noteDeclared() {
	s.separator = s.Separator
	s.declared = make([]Name, 0, len(s.parameters)+len(s.Supplied))
	for _, param := range s.parameters {
		s.declared = append(s.declared, param.Name)
	}
	s.declared = append(s.declared, s.Supplied...)
	for _, block := range slices.Concat(s.Operation.Parameters, s.Shared) {
		s.declared = append(s.declared, Name{block.In, block.WireName}, Name{block.In, block.Name})
	}
}

// Declares reports whether the spec or the policy knows a name, as that of an argument or of a member at any depth
// of one, whether or not a model is offered it.
func (p *Plan) Declares(name string) bool {
	isSpelling := func(n Name) bool {
		joined := strings.ReplaceAll(n.Name, ".", p.separator)
		spellings := []string{n.Name, names.Clean(joined, "."), names.Clean(joined, "")}
		return n.Name != "" && (n.is(n.In, name) || slices.Contains(spellings, strings.TrimPrefix(name, n.In+"_")) ||
			slices.Contains(spellings, name))
	}
	isArgument := func(a *argument) bool { return a.name == name }
	if slices.ContainsFunc(p.declared, isSpelling) || slices.ContainsFunc(p.unlisted, isArgument) {
		return true
	}
	if p.body == nil {
		return false
	}
	isLeaf := func(path []string) bool { return isSpelling(Name{inBody, strings.Join(path, ".")}) }
	if slices.ContainsFunc(p.body.declaredLeaves(), isLeaf) {
		return true
	}
	for property := range p.body.media[0].Shape.PropertyNames {
		if isSpelling(Name{inBody, property}) {
			return true
		}
	}
	return false
}
