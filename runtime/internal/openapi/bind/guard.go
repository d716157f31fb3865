package bind

import (
	"slices"
	"strings"
	"unicode"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/openapi/wire"
	"github.com/skrun/skrun/runtime/tool"
)

// fold reduces a name to what the most lenient server would take it for: without case or punctuation,
// as in tenantId for tenant_id.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(unicode.ToUpper(r))
		}
		return -1
	}, name)
}

// readings returns the folded names that a server could take a key for: the key, and what comes before its first
// bracket or dot, as in tenant[] and tenant.0.
func readings(key string) [2]string {
	head := strings.TrimLeft(key, "[] .")
	if end := strings.IndexAny(head, "[].\x00"); end >= 0 {
		head = head[:end]
	}
	return [2]string{fold(key), fold(head)}
}

// confusableWith reports whether a server could take another key for this step's, or for a position in its list.
func (s step) confusableWith(key string) bool {
	read, want := readings(key), fold(s.key)
	isPosition := s.inList() && strings.Trim(read[1], "0123456789") == ""
	return read[0] == want || read[1] == want || strings.Trim(key, "[] .") == "" || isPosition
}

// credential is the source of a name that auth supplies.
const credential = "auth"

// guard lists a name that a model must not be able to put on the wire through any value but its source, such as
// an exploded object. Many servers read the query, the body and the cookies as one set of names, so these are one
// set here too.
func (s *binder) guard(name, source string) {
	if s.guarded == nil {
		s.guarded = map[string]string{}
	}
	if other, known := s.guarded[fold(name)]; known && other != source {
		source = ""
	}
	s.guarded[fold(name)] = source
}

// guardBoundNames guards the names that the policy binds, and those of credentials.
func (s *binder) guardBoundNames() {
	for _, name := range s.Supplied {
		if name.In != openapi3.ParameterInHeader {
			s.guard(name.Name, credential)
		}
	}
	for _, optional := range s.Unmatched {
		if Binds(optional) && (optional.In == openapi3.ParameterInQuery || optional.In == openapi3.ParameterInCookie) {
			s.guard(optional.WireName, "")
		}
	}
	for _, pair := range s.template.Query {
		name, _, _ := strings.Cut(pair, "=")
		if !strings.HasPrefix(name, "*") { // /files/?*path is a router's pattern, and fixes no value
			s.guard(name, "")
		}
	}
	for _, param := range s.parameters {
		s.strictPath = s.strictPath || param.rule.binds()
		if param.rule.binds() {
			s.guardParameter(param)
		}
	}
	if s.body != nil {
		s.guardBoundFields()
	}
}

func (s *binder) guardParameter(param *parameter) {
	if param.In != openapi3.ParameterInQuery && param.In != openapi3.ParameterInCookie {
		return
	}
	s.guard(param.Name.Name, param.source())
	sent, _ := param.rule.apply(jsontree.Value{})
	for _, pair := range param.style.Query(param.Name.Name, sent) {
		s.guard(pair.Name, param.source())
	}
}

func (s *binder) guardBoundFields() {
	for _, r := range s.body.rules {
		s.strictPath = s.strictPath || r.binds()
		if !r.binds() || len(r.path) == 0 {
			continue
		}
		sample := jsontree.Text("")
		if r.fixed.Exists() {
			sample = r.fixed
		}
		for _, inner := range slices.Backward(r.path[1:]) {
			sample = jsontree.Value{}.With(inner.key, sample)
		}
		field := r.path[0].key
		s.guard(field, fieldSource(field))
		for _, m := range s.body.media {
			for _, name := range m.Names(jsontree.Member{Key: field, Value: sample}) {
				s.guard(name, fieldSource(field))
			}
		}
	}
}

// guardUnlistedNames guards the names that the operation's arguments leave out.
func (s *binder) guardUnlistedNames() {
	if s.Operation.Arguments == nil {
		return
	}
	for _, param := range s.parameters {
		if param.argument == nil {
			s.guardParameter(param)
		}
	}
	if s.body == nil {
		return
	}
	for _, p := range s.body.media[0].Shape.Properties {
		offered := slices.ContainsFunc(s.arguments, func(a *argument) bool {
			return a.In == inBody && (a.path == nil || a.path[0] == p.Name)
		})
		if keys := s.body.topKeys(); !offered || keys != nil && !slices.Contains(keys, p.Name) {
			s.guard(p.Name, fieldSource(p.Name))
		}
	}
}

func (p *parameter) source() string { return p.In + " " + p.Name.Name }

func fieldSource(key string) string { return inBody + " " + key }

// guardedNameFault returns a fault, which lacks its subject, if a source may not put a name of the model's choosing on
// the wire. A JSON body may use a credential's name, as "key" and "token" are common words.
func (p *Plan) guardedNameFault(name, source string, inJSON bool) string {
	refused := overridesMethod(name)
	if len(p.guarded) > 0 {
		for _, reading := range readings(name) {
			owner, guarded := p.guarded[reading]
			refused = refused || guarded && owner != source && (owner != credential || !inJSON)
		}
	}
	if refused {
		return "cannot hold the key " + string(tool.AppendString(nil, name)) + ", which the policy controls: remove it"
	}
	return ""
}

// guardedFieldFault checks the names that a body's fields are sent under, but for those that the spec declares
// and the policy does not withhold.
func (p *Plan) guardedFieldFault(
	media *wire.Media, form jsontree.Value, trusted, withheld func(key string) bool,
) string {
	if form.Kind != jsontree.Object {
		return ""
	}
	for _, field := range form.Members {
		declared := media.Shape.Members(field.Key) != nil && !withheld(field.Key) || trusted(field.Key)
		for _, name := range media.Names(field) {
			source := fieldSource(field.Key)
			if !declared {
				source = "undeclared"
			} else if ownName(name, field.Key) {
				continue
			}
			if fault := p.guardedNameFault(name, source, isJSON(media)); fault != "" {
				return fault
			}
		}
	}
	return ""
}

func isJSON(media *wire.Media) bool { return media.Format == wire.JSON }

// ownName reports whether a name on the wire is that of a value, or nests under it.
func ownName(name, of string) bool {
	rest, prefixed := strings.CutPrefix(name, of)
	return prefixed && (rest == "" || rest[0] == '[')
}
