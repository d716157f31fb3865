package bind

import (
	"iter"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

// PinnedPath is the path's template, with each value that the policy fixes written in as it is sent.
func (p *Plan) PinnedPath() string {
	path := p.template.Text
	for _, param := range p.parameters {
		if param.In == openapi3.ParameterInPath && param.rule.pinned() && param.rule.fixed.Exists() {
			name := param.Name.Name
			path = strings.ReplaceAll(path, "{"+name+"}", param.style.Path(name, param.rule.fixed))
		}
	}
	return path
}

// BodyRequired reports whether the spec demands a body, so that one is sent even if it has nothing in it.
func (p *Plan) BodyRequired() bool { return p.body != nil && p.body.required }

// Encodings yields how a form's fields are written, by media type and field, where no parameter's style
// says it: for the fields of a union's choices, and those that only the encoding names.
func (p *Plan) Encodings() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		if p.body == nil {
			return
		}
		for _, m := range p.body.media {
			for field := range m.EncodedFields() {
				spelling := m.Spelling(field)
				if spelling != "" && m.Shape.Property(field) == nil && !yield(m.Type+" "+field, spelling) {
					return
				}
			}
		}
	}
}
