package bind

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/openapi/schema"
	"github.com/skrun/skrun/runtime/internal/openapi/spec"
	"github.com/skrun/skrun/runtime/internal/openapi/wire"
)

// Guess has an entry for each argument that goes into the URL. One that is to be left out has the zero Value.
type Guess = map[string]jsontree.Value

// Guesses reads a URL backwards, into arguments that might give it. They are only guesses: whether a call
// is allowed, and which URL it has, is for Check and Request to say. There is none if the path does not fit.
func (p *Plan) Guesses(u allow.URL) (guesses []Guess) {
	query, _ := url.ParseQuery(strings.ReplaceAll(u.Query, ";", "%3B"))
	for server, variables := range p.servers() {
		base, err := allow.Parse(server)
		rest, under := strings.CutPrefix(allow.Readable(u.Path), strings.TrimRight(allow.Readable(base.Path), "/"))
		if err != nil || !base.SameOrigin(u) || !under {
			continue
		}
		splitter := pathSplitter{plan: p}
		splitter.split(0, rest, variables)
		for _, texts := range splitter.found {
			guesses = append(guesses, p.guess(texts, u.Query, query, false), p.guess(texts, u.Query, query, true))
		}
	}
	return guesses
}

// servers maps each base URL to the values of its variables.
func (p *Plan) servers() map[string]map[Name]string {
	servers := map[string]map[Name]string{p.server: {}}
	for _, param := range p.parameters {
		if param.In != inServer {
			continue
		}
		filled := map[string]map[Name]string{}
		for server, variables := range servers {
			for _, choice := range append(slices.Clip(param.shape.Enum), param.shape.Default) {
				with := maps.Clone(variables)
				with[param.Name] = choice.Text
				filled[strings.ReplaceAll(server, "{"+param.Name.Name+"}", choice.Text)] = with
			}
		}
		servers = filled
	}
	return servers
}

// pathSplitter finds the ways in which a path fits a template. There are several if a segment holds two
// variables, or a value may span segments.
type pathSplitter struct {
	plan  *Plan
	found []map[Name]string
	steps int
}

func (s *pathSplitter) split(part int, rest string, texts map[Name]string) {
	const maxFound, maxSteps = 16, 100_000
	parts := s.plan.template.Parts
	s.steps++
	switch {
	case len(s.found) == maxFound || s.steps > maxSteps:
	case part == len(parts):
		if rest == "" {
			s.found = append(s.found, maps.Clone(texts))
		}
	case part%2 == 0:
		if after, ok := strings.CutPrefix(rest, allow.Readable(wire.EscapeLiteral(parts[part]))); ok {
			s.split(part+1, after, texts)
		}
	default:
		name := Name{openapi3.ParameterInPath, parts[part]}
		spans := slices.ContainsFunc(s.plan.parameters, func(p *parameter) bool { return p.Name == name && p.style.Spans })
		for end := 1; end <= len(rest) && (spans || rest[end-1] != '/'); end++ {
			texts[name], _ = url.PathUnescape(rest[:end])
			s.split(part+1, rest[end:], texts)
		}
	}
}

// guess takes each text for a string where that may be right or, if typed, for whatever else it could spell.
func (p *Plan) guess(texts map[Name]string, rawQuery string, query url.Values, typed bool) Guess {
	guess := Guess{}
	for _, param := range p.parameters {
		if param.argument == nil {
			continue
		}
		r := valueReader{param, typed}
		switch param.In {
		case inServer:
			guess[param.argument.name] = jsontree.Text(texts[param.Name])
		case openapi3.ParameterInPath:
			guess[param.argument.name] = r.fromPath(texts[param.Name])
		case openapi3.ParameterInQuery:
			guess[param.argument.name] = r.fromQuery(query, p.isQueryName)
		case spec.InQueryString:
			guess[param.argument.name] = r.fromQueryString(rawQuery, query, p.isQueryName)
		}
	}
	return guess
}

// isQueryName reports whether a key of the query belongs to a parameter, or to the path's own query.
func (p *Plan) isQueryName(key string) bool {
	isOwner := func(param *parameter) bool {
		return param.In == openapi3.ParameterInQuery && ownName(key, param.Name.Name)
	}
	isFixed := func(pair string) bool { return strings.HasPrefix(pair+"=", key+"=") }
	return slices.ContainsFunc(p.parameters, isOwner) || slices.ContainsFunc(p.template.Query, isFixed)
}

// valueReader undoes the style of one parameter.
type valueReader struct {
	*parameter
	typed bool
}

// readsAs reports whether to read the text as a list or an object. Unless typed is set, a string is preferred.
func (r valueReader) readsAs(kind schema.Types) bool {
	return r.style.MediaType == "" && mayBe(r.shape, kind) && (r.typed || !mayBe(r.shape, schema.String))
}

func (r valueReader) scalar(text string) jsontree.Value {
	if value, err := jsontree.Parse([]byte(text)); err == nil && (r.typed || wire.IsJSON(r.style.MediaType)) {
		return value
	}
	return jsontree.Text(text)
}

func (r valueReader) list(texts []string) jsontree.Value {
	items := make([]jsontree.Value, len(texts))
	for i, text := range texts {
		items[i] = r.scalar(text)
	}
	return jsontree.NewList(items...)
}

// joined reads a value whose parts, if it has any, have a delimiter between them.
func (r valueReader) joined(text, delimiter string) jsontree.Value {
	words := strings.Split(text, delimiter)
	switch {
	case r.readsAs(schema.Array):
		return r.list(words)
	case !r.readsAs(schema.Object):
		return r.scalar(text)
	case r.style.Explode:
		words = strings.Split(strings.ReplaceAll(text, "=", delimiter), delimiter)
	}
	object := jsontree.Value{Kind: jsontree.Object}
	for i := 0; i+1 < len(words); i += 2 {
		object.Set(words[i], r.scalar(words[i+1]))
	}
	return object
}

func (r valueReader) fromPath(text string) jsontree.Value {
	delimiter := r.style.Delimiter()
	switch r.style.Name {
	case openapi3.SerializationLabel:
		text = strings.TrimPrefix(text, ".")
		if r.style.Explode {
			delimiter = "."
		}
	case openapi3.SerializationMatrix:
		text = strings.TrimPrefix(strings.ReplaceAll(text, ";"+r.Name.Name+"=", ";"), ";")
		if r.style.Explode {
			delimiter = ";"
		}
	}
	return r.joined(text, delimiter)
}

func (r valueReader) fromQuery(query url.Values, isTaken func(key string) bool) jsontree.Value {
	texts := query[r.Name.Name]
	switch {
	case texts == nil && r.style.Name == openapi3.SerializationDeepObject:
		var nested jsontree.Value
		for _, key := range slices.Sorted(maps.Keys(query)) {
			if ownName(key, r.Name.Name) {
				steps := strings.FieldsFunc(key[len(r.Name.Name):], func(c rune) bool { return c == '[' || c == ']' })
				nested = withNested(nested, steps, r.scalar(query.Get(key)))
			}
		}
		return nested
	case texts == nil && r.style.Explode && mayBe(r.shape, schema.Object):
		return r.fields(query, isTaken)
	case texts == nil:
		return jsontree.Value{}
	case r.style.Explode && (len(texts) > 1 || r.readsAs(schema.Array)):
		return r.list(texts)
	case r.style.Explode:
		return r.scalar(texts[0])
	}
	return r.joined(texts[0], r.style.Delimiter())
}

func (r valueReader) fromQueryString(raw string, query url.Values, isTaken func(key string) bool) jsontree.Value {
	text, err := url.PathUnescape(raw)
	if r.form != nil || raw == "" || err != nil {
		return r.fields(query, isTaken)
	}
	return r.scalar(text)
}

// fields gathers the keys that the value's shape has room for, and that no other parameter owns.
func (r valueReader) fields(query url.Values, isTaken func(key string) bool) (object jsontree.Value) {
	for _, key := range slices.Sorted(maps.Keys(query)) {
		if isTaken(key) || r.shape.Members(key) == nil && !r.shape.FreeForm() {
			continue
		}
		value := r.scalar(query.Get(key))
		if len(query[key]) > 1 {
			value = r.list(query[key])
		}
		object = withNested(object, []string{key}, value)
	}
	return object
}

// withNested sets the value at a path of keys. A first key of "0" starts a list.
func withNested(holder jsontree.Value, path []string, value jsontree.Value) jsontree.Value {
	if len(path) == 0 {
		return value
	}
	if !holder.Exists() {
		holder.Kind = jsontree.Object
		if path[0] == "0" {
			holder.Kind = jsontree.List
		}
	}
	i := slices.IndexFunc(holder.Members, func(m jsontree.Member) bool { return m.Key == path[0] })
	if i < 0 {
		i = len(holder.Members)
		holder.Members = append(holder.Members, jsontree.Member{Key: path[0]})
	}
	holder.Members[i].Value = withNested(holder.Members[i].Value, path[1:], value)
	return holder
}
