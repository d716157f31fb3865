package wire

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"maps"
	"mime/multipart"
	"net/textproto"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/openapi/schema"
)

// part is one name and value of a form or a multipart body.
type part struct {
	name        string
	content     string
	contentType string // empty for plain text
	fileName    string // empty unless it is a file
}

// style returns a field's style, if its encoding gives one. Otherwise the field is spelled by its media type.
func (m *Media) style(field string) (Style, bool) {
	e := m.encodings[field]
	if e == nil || e.Style == "" {
		return Style{}, false
	}
	return NewStyle(openapi3.ParameterInQuery, e.Style, e.Explode, e.AllowReserved), true
}

// EncodedFields yields the fields for which the spec gives an encoding.
func (m *Media) EncodedFields() iter.Seq[string] { return maps.Keys(m.encodings) }

// Spelling says for a reviewer how a field is written, where the spec has a say in it.
func (m *Media) Spelling(field string) string {
	if m.Format != Form && m.Format != Multipart || m.encodings[field] == nil {
		return ""
	}
	if style, styled := m.style(field); styled {
		return style.String()
	}
	return m.encodings[field].ContentType
}

// Names returns the names under which one member of a form or multipart body is sent.
func (m *Media) Names(field jsontree.Member) []string {
	style, styled := m.style(field.Key)
	if !styled || m.Format == JSON {
		return []string{field.Key}
	}
	var names []string
	for _, p := range style.pairs(field.Key, field.Value, verbatim) {
		names = append(names, p.Name)
	}
	return names
}

func (m *Media) form(v jsontree.Value) ([]byte, error) {
	if v.Kind != jsontree.Object {
		return nil, errNotFields
	}
	var body []byte
	for _, field := range v.Members {
		if style, styled := m.style(field.Key); styled {
			body = JoinPairs(body, style.Query(field.Key, field.Value))
			continue
		}
		parts, err := m.parts(field)
		if err != nil {
			return nil, err
		}
		for _, p := range parts {
			body = JoinPairs(body, []Pair{{p.name, Escape(p.content)}})
		}
	}
	return bytes.ReplaceAll(body, []byte("%20"), []byte("+")), nil
}

// parts spells a field by its media type: a part for each item of a list, and JSON for an object.
func (m *Media) parts(field jsontree.Member) ([]part, error) {
	shape, declared := m.fieldShape(field.Key), ""
	if e := m.encodings[field.Key]; e != nil {
		declared = e.ContentType
	}
	binary := shape.IsBinary() || m.Format == Multipart && shape.Kinds() == 0 && isBinaryType(Essence(declared))
	items := []jsontree.Member{field}
	if field.Kind == jsontree.List && (binary || !IsJSON(firstType(declared)) || m.listsObjects(field)) {
		items, shape = field.Members, cmp.Or(shape.Items, shape)
	}
	declared = cmp.Or(declared, shape.MediaType)
	var parts []part
	for _, item := range items {
		p := part{name: field.Key, content: item.String(), contentType: firstType(declared)}
		switch {
		case item.Kind == jsontree.Null:
			continue
		case binary && (item.Kind == jsontree.String || m.Format == Multipart && isUpload(item.Value)):
			file, err := readUpload(field.Key, item.Value, declared)
			if err != nil {
				return nil, err
			}
			p.content, p.contentType, p.fileName = string(file.content), file.contentType, file.fileName(field.Key)
		case !item.IsScalar():
			if !IsJSON(p.contentType) {
				p.contentType = "application/json"
			}
		case IsJSON(p.contentType) && shape.MediaType == "":
			p.content = string(item.Append(nil))
		case shape.Encoded:
			p.contentType = chooseType(p.contentType, nil)
		case strings.Contains(p.contentType, "*"):
			p.contentType = ""
		}
		parts = append(parts, p)
	}
	return parts, nil
}

// listsObjects reports whether a field is a list of objects in a multipart body, where each is a part even as JSON.
func (m *Media) listsObjects(field jsontree.Member) bool {
	return m.Format == Multipart && slices.ContainsFunc(field.Members, func(item jsontree.Member) bool {
		return item.Kind == jsontree.Object
	})
}

func (m *Media) fieldShape(name string) *schema.Shape {
	if declared := m.Shape.Members(name); declared != nil {
		return schema.AnyOf(declared...)
	}
	return cmp.Or(m.Shape.Extra, new(schema.Shape))
}

func firstType(list string) string {
	first, _, _ := strings.Cut(list, ",")
	return strings.TrimSpace(first)
}

// quoteName escapes a part's name as browsers do, and the backslash, which some parsers take for an escape.
var quoteName = strings.NewReplacer(`"`, "%22", "\r", "%0D", "\n", "%0A", `\`, "%5C", "\x00", "%00")

func (m *Media) multipart(v jsontree.Value) (body []byte, contentType string, err error) {
	if v.Kind != jsontree.Object && (v.Kind != jsontree.List || Essence(m.Type) == "multipart/form-data") {
		return nil, "", errNotFields
	}
	var all []part
	for _, field := range v.Members {
		if style, styled := m.style(field.Key); styled && !m.fieldShape(field.Key).IsBinary() {
			for _, p := range style.pairs(field.Key, field.Value, verbatim) {
				all = append(all, part{name: p.Name, content: p.Value})
			}
			continue
		}
		parts, err := m.parts(field)
		if err != nil {
			return nil, "", err
		}
		all = append(all, parts...)
	}
	// A boundary that is a digest of the content is the same each time, and cannot be made to occur in it.
	digest := sha256.New()
	for _, p := range all {
		fmt.Fprintf(digest, "%q%d:%s", p.name, len(p.content), p.content)
	}
	var out bytes.Buffer
	w := multipart.NewWriter(&out)
	_ = w.SetBoundary(hex.EncodeToString(digest.Sum(nil))) // 64 hex digits are valid, and a buffer takes every write
	for _, p := range all {
		content, _ := w.CreatePart(p.header())
		_, _ = content.Write([]byte(p.content))
	}
	_ = w.Close()
	return out.Bytes(), Essence(m.Type) + "; boundary=" + w.Boundary(), nil
}

func (p part) header() textproto.MIMEHeader {
	header := textproto.MIMEHeader{}
	disposition := `form-data; name="` + quoteName.Replace(p.name) + `"`
	if p.fileName != "" {
		disposition += `; filename="` + quoteName.Replace(p.fileName) + `"`
	}
	header.Set("Content-Disposition", disposition)
	if p.contentType != "" {
		header.Set("Content-Type", p.contentType)
	}
	return header
}
