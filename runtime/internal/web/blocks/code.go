package blocks

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/net/html/atom"

	"github.com/skrun/skrun/runtime/internal/web/dom"
)

// readCode reads a pre element as one block, with its lines and indentation.
func (r *walker) readCode(pre int32) {
	r.breakBlock()
	code := strings.TrimRight(strings.TrimLeft(string(r.codeText(pre)), "\n"), " \t\n")
	if code == "" {
		return
	}
	if r.table != nil {
		for line := range strings.Lines(code) {
			r.addText(line, monospace)
			r.widenGap(lineGap)
		}
		return
	}
	r.addSpan(span{text: code})
	r.open.Kind, r.open.Node, r.open.language = Code, pre, r.language(pre)
	r.breakBlock()
}

// isListing reports whether a code element outside a pre is a highlighted listing of several lines.
func (r *walker) isListing(code int32) bool {
	isHighlighted := func(class string) bool { return class == "hljs" || strings.HasPrefix(class, "language-") }
	return r.top().marks&monospace == 0 && slices.ContainsFunc(r.Doc.ClassesOf(code), isHighlighted) &&
		bytes.Contains(bytes.TrimSpace(r.codeText(code)), []byte("\n"))
}

func (r *walker) codeText(pre int32) []byte {
	nodes := r.Doc.Nodes
	var text []byte
	lineEnd, lineStart := int32(0), 0 // the innermost element that is a line: its End, and where its text began
	needsNewline := false             // a line element has ended, and no newline has followed
	for i := pre + 1; i < nodes[pre].End; i++ {
		if i >= lineEnd && lineEnd > 0 {
			lineEnd, needsNewline = 0, len(text) == lineStart || text[len(text)-1] != '\n'
		}
		switch n := &nodes[i]; {
		case n.Is(r.skip|dom.Spoken) || n.Tag == atom.Button || n.Tag == atom.Svg || r.isGutter(i):
			i = n.End - 1
		case n.Tag == atom.Br:
			text, needsNewline = append(text, '\n'), false
		case n.Is(dom.Text):
			if needsNewline && !strings.HasPrefix(n.Data, "\n") {
				text = append(text, '\n')
			}
			text, needsNewline = appendClean(text, n.Data, false), false
		case n.Is(dom.Block) && n.Tag != atom.Td || slices.Contains(r.Doc.ClassesOf(i), "line"):
			if needsNewline || len(text) > 0 && text[len(text)-1] != '\n' {
				text = append(text, '\n')
			}
			lineEnd, lineStart, needsNewline = n.End, len(text), false
		}
	}
	return text
}

// isGutter reports whether an element of a listing holds line numbers, by its name or because they cannot be copied.
func (r *walker) isGutter(node int32) bool {
	classes := r.Doc.ClassesOf(node)
	if slices.ContainsFunc(classes, isLineNumber) || slices.Contains(classes, "gutter") {
		return true
	}
	_, selects, _ := strings.Cut(r.Doc.Attr(node, "style"), "user-select:")
	if !slices.Contains(classes, "select-none") && !strings.HasPrefix(strings.TrimSpace(selects), "none") {
		return false
	}
	text := r.Doc.Label(node)
	return text != "" && strings.Trim(text, "0123456789 ") == ""
}

func isLineNumber(class string) bool {
	switch class {
	case "lineno", "linenos", "linenodiv", "ln", "lnt", "line-number", "linenumber", "line-numbers-rows",
		"line-numbers-wrapper", "rouge-gutter", "hljs-ln-numbers":
		return true
	}
	return false
}

// language returns the language that the code element, the pre or a wrapper names.
func (r *walker) language(pre int32) string {
	d := r.Doc
	candidates := make([]int32, 0, 8)
	for child := range d.Children(pre) {
		if d.Nodes[child].Tag == atom.Code {
			candidates = append(candidates, child)
			break
		}
	}
	for node := pre; node > dom.Body && len(candidates) < cap(candidates); node = d.Nodes[node].Parent {
		candidates = append(candidates, node)
	}
	for _, node := range candidates {
		name := d.Attr(node, "data-language") + d.Attr(node, "data-lang")
		classes := d.ClassesOf(node)
		if name == "" && len(classes) > 1 && classes[0] == "brush:" {
			name = strings.TrimSuffix(classes[1], ";")
		}
		for _, class := range classes {
			for _, prefix := range []string{"language-", "lang-", "highlight-source-", "highlight-"} {
				if rest, ok := strings.CutPrefix(class, prefix); ok && name == "" {
					name = rest
				}
			}
		}
		name = strings.ToLower(name)
		if name == "default" || name == "none" {
			return ""
		}
		if name != "" && len(name) <= 20 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789+#-_.") == "" {
			return name
		}
	}
	return ""
}
