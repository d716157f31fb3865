package spec

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

// Template is an operation's path, taken apart. Vendors add a fragment or a query to a path
// to tell apart operations that share it: the fragment is never sent, and the query is.
type Template struct {
	Text  string   // the path alone, with each variable under its parameter's name
	Parts []string // literal text at even positions, and the names of variables at odd ones
	Query []string // pairs that every request carries, as they were written
	// Spanning lists the variables whose values keep their slashes.
	Spanning []string
}

var variable = regexp.MustCompile(`\{[^{}]+\}`)

// fitTemplate parses the operation's path and makes its parameters agree with it.
func (s *Spec) fitTemplate(op *Operation, e *Entry) {
	path, _, _ := strings.Cut(strings.TrimSpace(e.Path), "#")
	if start := strings.Index(path, "{?"); start >= 0 { // RFC 6570's list of query parameters
		path = path[:start]
	}
	path, query, _ := strings.Cut(path, "?")
	if !strings.HasPrefix(path, "/") {
		path = "/" + path
	}
	t, used, end := &op.Template, map[string]bool{}, 0
	if strings.Contains(path, "{") {
		for _, at := range variable.FindAllStringIndex(path, -1) {
			name := s.pathParameter(op, e, path[at[0]+1:at[1]-1])
			t.Parts = append(t.Parts, path[end:at[0]], name)
			t.Text += path[end:at[0]] + "{" + name + "}"
			used[name], end = true, at[1]
		}
	}
	t.Parts = append(t.Parts, path[end:])
	t.Text += path[end:]
	for pair := range strings.SplitSeq(query, "&") {
		if pair != "" {
			fitPair(op, pair)
		}
	}
	op.Parameters = slices.DeleteFunc(op.Parameters, func(p *openapi3.ParameterRef) bool {
		unused := p.Value.In == openapi3.ParameterInPath && !used[p.Value.Name]
		if unused {
			s.warn(e.node, "the path has no {%s}, so that parameter is left out", p.Value.Name)
		}
		return unused
	})
}

// pathParameter returns the name of the parameter that fills a variable, and declares one if there is none.
func (s *Spec) pathParameter(op *Operation, e *Entry, written string) string {
	name, resource := splitVariable(written)
	if op.Parameters.GetByInAndName(openapi3.ParameterInPath, written) != nil {
		name = written
	}
	isNamed := func(same func(a, b string) bool) int {
		return slices.IndexFunc(op.Parameters, func(p *openapi3.ParameterRef) bool {
			return p.Value.In == openapi3.ParameterInPath && same(p.Value.Name, name)
		})
	}
	i := isNamed(func(a, b string) bool { return a == b })
	if i < 0 {
		i = isNamed(strings.EqualFold)
	}
	if i < 0 {
		s.warn(e.node, "no parameter is declared for {%s}, so it is taken to be a string", written)
		i = len(op.Parameters)
		assumed := openapi3.NewPathParameter(cmp.Or(name, written)).WithSchema(openapi3.NewStringSchema())
		op.Parameters = append(op.Parameters, &openapi3.ParameterRef{Value: assumed})
	}
	declared := op.Parameters[i]
	if resource != "" {
		declared.Value = fittingResource(*declared.Value, resource)
	}
	if Spans(written) && (name != written || resource != "") || declared.Value.Extensions[slashesKey] != nil {
		op.Template.Spanning = append(op.Template.Spanning, declared.Value.Name)
	}
	return declared.Value.Name
}

// fitPair takes one pair of a query that was written in the path: a constant, or key={variable}.
func fitPair(op *Operation, pair string) {
	key, text, valued := strings.Cut(pair, "=")
	key = unescaped(key)
	name, templated := strings.Trim(text, "{}"), strings.Contains(pair, "{")
	i := slices.IndexFunc(op.Parameters, func(p *openapi3.ParameterRef) bool {
		unusedInPath := p.Value.In == openapi3.ParameterInPath && !slices.Contains(op.Template.Parts, p.Value.Name)
		return p.Value.In == openapi3.ParameterInQuery && p.Value.Name == key ||
			templated && unusedInPath && p.Value.Name == name
	})
	switch {
	case templated && i < 0:
		p := openapi3.NewQueryParameter(strings.Trim(key, "{}")).WithRequired(true).WithSchema(openapi3.NewStringSchema())
		op.Parameters = append(op.Parameters, &openapi3.ParameterRef{Value: p})
	case templated:
		p := *op.Parameters[i].Value
		p.In, p.Name, p.Style = openapi3.ParameterInQuery, key, ""
		op.Parameters[i].Value = &p
	case i < 0:
		op.Template.Query = append(op.Template.Query, pair)
	case valued && text != "":
		op.Template.Query = append(op.Template.Query, pair)
		op.Parameters = slices.Delete(op.Parameters, i, i+1)
	}
}
