package wire

import (
	"errors"
	"strconv"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/openapi/spec"
)

// Style says how a parameter or a form's field is spelled.
type Style struct {
	Name          string
	Explode       bool
	AllowReserved bool
	Spans         bool // a path value keeps its slashes
	// MediaType, if set, spells the value as one text in place of the style.
	MediaType string
	// Inner holds the delimiters of lists inside the list, from the outside in. Only Swagger 2.0 has them.
	Inner []string
}

const styleCookie = "cookie"

// NewStyle applies OpenAPI's defaults for a location.
func NewStyle(in, name string, explode *bool, allowReserved bool) Style {
	if name == "" {
		name = openapi3.SerializationSimple
		if in != openapi3.ParameterInPath && in != openapi3.ParameterInHeader {
			name = openapi3.SerializationForm
		}
	}
	s := Style{Name: name, AllowReserved: allowReserved}
	s.Explode = name == openapi3.SerializationForm || name == styleCookie
	if explode != nil {
		s.Explode = *explode
	}
	return s
}

// String spells the style out for a reviewer.
func (s Style) String() string {
	if s.MediaType != "" {
		return s.MediaType
	}
	text := s.Name
	if s.Explode {
		text += " explode"
	}
	if s.AllowReserved {
		text += " allowReserved"
	}
	if s.Spans {
		text += " slashes"
	}
	if s.Inner != nil {
		text += " " + strconv.Quote(strings.Join(s.Inner, ""))
	}
	return text
}

// IsDefault reports whether the style is what a location has when the spec says nothing.
func (s Style) IsDefault(in string) bool {
	usual := NewStyle(in, "", nil, false)
	return s.String() == usual.String()
}

// Pair is a name and a value in a query, a form or a cookie.
type Pair struct {
	Name  string // not escaped
	Value string // escaped
}

// JoinPairs appends pairs to a query or a form.
func JoinPairs(b []byte, pairs []Pair) []byte {
	for _, p := range pairs {
		if len(b) > 0 {
			b = append(b, '&')
		}
		b = append(append(append(b, Escape(p.Name)...), '='), p.Value...)
	}
	return b
}

// Query spells a value for a query or a form. Null and an empty list or object give no pairs.
func (s Style) Query(name string, v jsontree.Value) []Pair {
	if s.AllowReserved {
		return s.pairs(name, v, escapeReservedQuery)
	}
	return s.pairs(name, v, Escape)
}

// Cookies spells a value as cookies.
func (s Style) Cookies(name string, v jsontree.Value) []Pair {
	if s.Name == styleCookie || s.AllowReserved {
		return s.pairs(name, v, escapeCookie)
	}
	return s.pairs(name, v, Escape)
}

// JoinCookies returns the value of a Cookie header.
func JoinCookies(pairs []Pair) string {
	crumbs := make([]string, len(pairs))
	for i, p := range pairs {
		crumbs[i] = escapeCookieName(p.Name) + "=" + p.Value
	}
	return strings.Join(crumbs, "; ")
}

var escapeCookieName = escaper("!#$&'*+^`|", false)

func (s Style) pairs(name string, v jsontree.Value, escape Escaper) []Pair {
	v = s.asText(v)
	switch {
	case v.IsScalar():
		return []Pair{{name, escape(v.Text)}}
	case s.Name == openapi3.SerializationDeepObject:
		return brackets(nil, name, v, escape)
	case !s.Explode:
		if words := s.words(v, escape, false); words != nil {
			return []Pair{{name, strings.Join(words, s.delimiter(escape))}}
		}
		return nil
	}
	var pairs []Pair
	for _, m := range v.Members {
		key, items := name, []jsontree.Member{m}
		if v.Kind == jsontree.Object {
			key = m.Key
			if m.Kind == jsontree.List {
				items = m.Members
			}
		}
		for _, item := range items {
			if item.Kind != jsontree.Null {
				pairs = append(pairs, Pair{key, word(item.Value, s.Inner, escape)})
			}
		}
	}
	return pairs
}

// brackets nests as deep as the value does: a[b][c], and a[0][b] through a list.
func brackets(pairs []Pair, name string, v jsontree.Value, escape Escaper) []Pair {
	if v.IsScalar() {
		return append(pairs, Pair{name, escape(v.Text)})
	}
	for i, m := range v.Members {
		if v.Kind == jsontree.List {
			m.Key = strconv.Itoa(i)
		}
		pairs = brackets(pairs, name+"["+m.Key+"]", m.Value, escape)
	}
	return pairs
}

// Path spells a value for a path.
func (s Style) Path(name string, v jsontree.Value) string {
	escape := Escape
	if s.Spans {
		escape = escapeSegments
	} else if s.AllowReserved {
		escape = escapeReservedPath
	}
	v = s.asText(v)
	words := s.words(v, escape, s.Explode)
	switch {
	case s.Name == openapi3.SerializationLabel && s.Explode:
		return "." + strings.Join(words, ".")
	case s.Name == openapi3.SerializationLabel:
		return "." + strings.Join(words, ",")
	case s.Name != openapi3.SerializationMatrix:
		return strings.Join(words, s.delimiter(escape))
	case s.Explode && v.Kind == jsontree.Object:
		return ";" + strings.Join(words, ";")
	}
	prefix := ";" + Escape(name) + "="
	if s.Explode {
		return prefix + strings.Join(words, prefix)
	}
	return prefix + strings.Join(words, ",")
}

// Header spells a value for a header, with nothing escaped. It reports whether there is anything to send.
func (s Style) Header(v jsontree.Value) (text string, present bool, err error) {
	words := s.words(s.asText(v), verbatim, s.Explode)
	if strings.ContainsFunc(strings.Join(words, ""), func(r rune) bool { return r < ' ' || r == 0x7f }) {
		return "", false, errors.New("goes in a header, so it cannot hold a line break or another control character")
	}
	return strings.Join(words, s.delimiter(verbatim)), words != nil, nil
}

// asText applies a media type, if the style has one.
func (s Style) asText(v jsontree.Value) jsontree.Value {
	switch {
	case s.MediaType == "" || !v.Exists():
		return v
	case IsJSON(s.MediaType):
		return jsontree.Text(string(v.Append(nil)))
	}
	return jsontree.Text(v.String())
}

// Delimiter is what stands between the parts of a value that is not exploded.
func (s Style) Delimiter() string { return s.delimiter(verbatim) }

func (s Style) delimiter(escape Escaper) string {
	switch s.Name {
	case openapi3.SerializationSpaceDelimited:
		return escape(" ")
	case openapi3.SerializationPipeDelimited:
		return escape("|")
	case spec.StyleTabDelimited:
		return escape("\t")
	}
	return ","
}

// words lists a scalar, a list's items, or an object's keys and values, which are joined by "=" if paired is set.
func (s Style) words(v jsontree.Value, escape Escaper, paired bool) []string {
	if v.IsScalar() {
		return []string{escape(v.Text)}
	}
	var words []string
	for _, m := range v.Members {
		switch text := word(m.Value, s.Inner, escape); {
		case m.Kind == jsontree.Null:
		case v.Kind == jsontree.List:
			words = append(words, text)
		case paired:
			words = append(words, escape(m.Key)+"="+text)
		default:
			words = append(words, escape(m.Key), text)
		}
	}
	return words
}

// word spells one item. No style says how to nest, so a list or an object is JSON unless it has a delimiter.
func word(v jsontree.Value, delimiters []string, escape Escaper) string {
	if v.Kind != jsontree.List || len(delimiters) == 0 {
		return escape(v.String())
	}
	items := make([]string, len(v.Members))
	for i, m := range v.Members {
		items[i] = word(m.Value, delimiters[1:], escape)
	}
	if delimiters[0] == "," {
		return strings.Join(items, ",")
	}
	return strings.Join(items, escape(delimiters[0]))
}
