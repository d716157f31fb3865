package schema

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/skrun/skrun/runtime/internal/check"
	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/wording"
	"github.com/skrun/skrun/runtime/tool"
)

// Room returns the bytes that each of so many tools' schemas may take. It shrinks for thousands of tools, since
// in some specs every operation reaches every schema.
func Room(tools int) int {
	const least, most, total = 4 << 10, 64 << 10, 128 << 20
	return min(max(total/max(tools, 1), least), most)
}

// shareFrom is the size from which a shape that is used twice is written once, under $defs.
const shareFrom = 160

// Offered writes the object root as the JSON Schema that a model is shown, and reports whether it checks less
// than Complete, or in other words.
// Levels past half the room lose their descriptions, and those past all of it show only their types.
// The arguments themselves are always shown and described.
func Offered(root *Shape, room int) (text []byte, differs bool) {
	return write(root, room/2, room, nil)
}

// Complete writes the object root as the JSON Schema that arguments are checked against. It has no descriptions.
func Complete(root *Shape) []byte {
	text, _ := write(root, 0, math.MaxInt, nil)
	return text
}

// deepest is how far shapes are nested before one goes under $defs anyway: validators are slow to compile deep schemas.
const deepest = 16

type usage struct {
	level int
	count int
	name  string // under $defs, once it is referred to
}

type writer struct {
	out       []byte
	usage     map[*Shape]usage
	only      map[*Shape]bool // if not nil, the other shapes are left open
	queue     []*Shape
	defs      []*Shape
	names     map[string]bool
	described int // the deepest level that has descriptions
	shown     int // the deepest level that is written in full
	cut       bool
	offered   bool // patterns are spelled for a JavaScript client
	respelled bool // one of them had to be changed or left out
	depth     int  // of the shape being written, within its definition
}

var writers = sync.Pool{New: func() any { return &writer{usage: map[*Shape]usage{}, names: map[string]bool{}} }}

func write(root *Shape, describedBytes, shownBytes int, only map[*Shape]bool) (text []byte, differs bool) {
	w := writers.Get().(*writer)
	w.only, w.offered, w.respelled = only, describedBytes > 0, false
	w.survey(root, describedBytes, shownBytes)
	w.out = append(w.out[:0], '{')
	w.keywords(root, "")
	if len(root.Properties) == 0 {
		w.key("properties")
		w.out = append(w.out, "{}"...)
	}
	if len(w.defs) > 0 {
		w.key("$defs")
		w.out = append(w.out, '{')
		for i := 0; i < len(w.defs); i++ { // writing one may add more
			w.key(w.usage[w.defs[i]].name)
			w.inline(w.defs[i], w.defs[i].Description)
		}
		w.out = append(w.out, '}')
	}
	w.out = append(w.out, '}')
	text, differs = bytes.Clone(w.out), w.cut || w.respelled
	if len(w.usage) < 1000 { // clearing a large map would slow every later use
		clear(w.usage)
		clear(w.names)
		w.defs, w.only = w.defs[:0], nil
		writers.Put(w)
	}
	return text, differs
}

// survey counts the uses of each shape, level by level, until the size runs out.
func (w *writer) survey(root *Shape, describedBytes, shownBytes int) {
	w.queue = append(w.queue[:0], root)
	w.described, w.shown, w.cut = -1, 0, false
	w.usage[root] = usage{}
	const mention = 12 // what a reference, or a shape that is cut, takes beyond a shape's own size
	size := 0
	for level, start := 0, 0; start < len(w.queue); level++ {
		row, prose := w.queue[start:], 0
		start = len(w.queue)
		for _, s := range row {
			size += s.ownSize()
			for range s.children() {
				size += mention
			}
			prose += len(s.Description)
		}
		if describedBytes > 0 && w.described == level-1 && (level <= 1 || size+prose <= describedBytes) {
			w.described, size = level, size+prose
		}
		w.cut = level > 1 && size > shownBytes
		if w.cut {
			return
		}
		w.shown = level
		for _, s := range row {
			for child := range s.children() {
				if w.only != nil && !w.only[child.identity()] {
					continue
				}
				u, known := w.usage[child.identity()]
				if !known {
					u.level = level + 1
					w.queue = append(w.queue, child.identity())
				}
				u.count++
				w.usage[child.identity()] = u
			}
		}
	}
}

func (w *writer) key(name string) {
	if w.out[len(w.out)-1] != '{' {
		w.out = append(w.out, ',')
	}
	w.out = append(tool.AppendString(w.out, name), ':')
}

func (w *writer) text(keyword, text string) {
	if text != "" {
		w.key(keyword)
		w.out = tool.AppendString(w.out, text)
	}
}

func (w *writer) list(n int, item func(i int)) {
	w.out = append(w.out, '[')
	for i := range n {
		if i > 0 {
			w.out = append(w.out, ',')
		}
		item(i)
	}
	w.out = append(w.out, ']')
}

// shape writes s in place, or a reference to it.
func (w *writer) shape(s *Shape) {
	description, s := s.Description, s.identity()
	if w.only != nil && !w.only[s] {
		w.out = append(w.out, "{}"...)
		return
	}
	u := w.usage[s]
	if u.count < 2 && w.depth < deepest || u.level > w.shown || s.size < shareFrom && !s.recursive {
		w.inline(s, description)
		return
	}
	if u.name == "" {
		u.name = w.defName(s)
		w.usage[s] = u
		w.defs = append(w.defs, s)
	}
	w.out = append(w.out, '{')
	w.text("$ref", "#/$defs/"+u.name)
	if description != s.Description && u.level <= w.described {
		w.text("description", strings.TrimSpace(description))
	}
	w.out = append(w.out, '}')
}

func (w *writer) defName(s *Shape) string {
	const longest = 40
	stem := strings.Map(func(r rune) rune {
		if r == '_' || 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, s.name[strings.LastIndexByte(s.name, '.')+1:])
	if stem = stem[:min(len(stem), longest)]; strings.Trim(stem, "0123456789") == "" {
		stem = "value"
	}
	name := stem
	if w.names[name] {
		name += "_" + strconv.Itoa(len(w.defs)+1)
	}
	for w.names[name] {
		name += "_"
	}
	w.names[name] = true
	return name
}

func (w *writer) inline(s *Shape, description string) {
	level := w.usage[s].level
	if level > w.described {
		description = ""
	}
	w.out = append(w.out, '{')
	if level <= w.shown {
		w.depth++
		w.keywords(s, description)
		w.depth--
	} else {
		w.keywords(&Shape{Types: s.Types}, "")
	}
	w.out = append(w.out, '}')
}

func (w *writer) types(types Types) {
	if types == 0 {
		return
	}
	names := make([]string, 0, 7)
	for i, name := range typeNames {
		if types&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	if len(names) == 1 {
		w.text("type", names[0])
		return
	}
	w.key("type")
	w.list(len(names), func(i int) { w.out = tool.AppendString(w.out, names[i]) })
}

// silentFormats tell a model nothing that the type and the encoding do not.
var silentFormats = []string{"int32", "int64", "float", "double", "binary", "byte", "string"}

func (w *writer) keywords(s *Shape, description string) {
	w.types(s.Types)
	if w.described >= 0 {
		w.annotations(s, description)
	}
	if len(s.Enum) > 0 {
		w.key("enum")
		w.list(len(s.Enum), func(i int) { w.out = s.Enum[i].Append(w.out) })
	}
	if s.Items != nil {
		w.key("items")
		w.shape(s.Items)
	} else if s.Types&Array != 0 && s.clause("unevaluatedItems") == nil {
		w.out = append(w.out, `,"items":{}`...) // providers refuse a list without it
	}
	if len(s.Properties) > 0 {
		w.key("properties")
		w.out = append(w.out, '{')
		for _, p := range s.Properties {
			w.key(p.Name)
			w.shape(p.Shape)
		}
		w.out = append(w.out, '}')
	}
	if len(s.Required) > 0 {
		w.key("required")
		w.list(len(s.Required), func(i int) { w.out = tool.AppendString(w.out, s.Required[i]) })
	}
	if patterns := s.clause("patternProperties"); patterns != nil && w.forClient(*patterns).keyword == "" {
		s = s.Clone()
		s.Closed, s.Extra = false, nil // they would apply to the names that the patterns allow
	}
	if s.Closed {
		w.key("additionalProperties")
		w.out = append(w.out, "false"...)
	} else if s.Extra != nil {
		w.key("additionalProperties")
		w.shape(s.Extra)
	}
	for _, c := range s.clauses {
		w.clause(s, c)
	}
}

func (w *writer) annotations(s *Shape, description string) {
	description = strings.TrimSpace(description)
	if s.Binary {
		description = wording.Append(description, "(Give the bytes in base64.)")
		if s.Types&Object != 0 {
			description = wording.Append(description, "(Or give an object.)")
		}
	}
	w.text("title", s.title)
	w.text("description", description)
	if !slices.Contains(silentFormats, s.Format) {
		w.text("format", s.Format)
	}
	if s.Binary || s.Encoded {
		w.text("contentEncoding", "base64")
	}
	if s.Default.Exists() {
		w.key("default")
		w.out = s.Default.Append(w.out)
	}
}

// cutCouldRefuse lists the keywords that may refuse more, and not less, when the shapes inside them are cut short.
var cutCouldRefuse = []string{"not", "if", "then", "else", "maxContains", "unevaluatedProperties"}

// forClient respells a clause's patterns, as one that a client cannot compile can cost it every tool. If that cannot
// be done, the clause that it returns is empty.
func (w *writer) forClient(c clause) clause {
	if !w.offered || c.keyword != "pattern" && c.keyword != "patternProperties" {
		return c
	}
	possible := true
	respell := func(pattern string) string {
		respelled, ok := check.PatternForJavaScript(pattern)
		possible = possible && ok
		w.respelled = w.respelled || !ok || respelled != pattern
		return respelled
	}
	if c.keyword == "pattern" {
		c.text = quoted(respell(jsontree.Read([]byte(c.text)).Text))
	}
	c.names = slices.Clone(c.names)
	for i, name := range c.names {
		c.names[i] = respell(name)
	}
	if !possible {
		return clause{}
	}
	return c
}

func (w *writer) clause(s *Shape, c clause) {
	c = w.forClient(c)
	switch {
	case c.keyword == "":
		return
	case !w.cut:
	case slices.Contains(cutCouldRefuse, c.keyword), c.keyword == "oneOf" && s.clause("anyOf") != nil:
		return
	case c.keyword == "oneOf":
		c.keyword = "anyOf"
	}
	w.key(c.keyword)
	switch {
	case c.shapes == nil:
		w.out = append(w.out, c.text...)
	case c.list:
		w.list(len(c.shapes), func(i int) { w.shape(c.shapes[i]) })
	case c.names != nil:
		w.out = append(w.out, '{')
		for i, name := range c.names {
			w.key(name)
			w.shape(c.shapes[i])
		}
		w.out = append(w.out, '}')
	default:
		w.shape(c.shapes[0])
	}
}
