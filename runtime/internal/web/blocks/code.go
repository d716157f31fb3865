package blocks

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html/atom"

	"github.com/skrun/skrun/runtime/internal/web/dom"
)

// readCode reads a listing as one block, with its lines and indentation.
func (r *walker) readCode(pre int32) {
	r.breakBlock()
	text, named := r.codeText(pre)
	code := strings.TrimLeft(string(text), "\n")
	for i := range named {
		named[i].offset -= len(text) - len(code)
	}
	code = strings.TrimRight(code, " \t\n")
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
	if named != nil {
		r.namedLines[pre] = named
	}
	r.open.end = r.Doc.Nodes[pre].End
	r.breakBlock()
}

// codeText returns a listing's text, and the places in it that have an id.
func (r *walker) codeText(listing int32) (text []byte, named []namedLine) {
	nodes := r.Doc.Nodes
	// Where elements make the lines, the newlines of the source only lay out the markup.
	skipsNewlines := nodes[listing].Tag != atom.Pre && r.spacesIn(listing) == 0 && r.linesOf(listing).breaks > 0
	withID := int32(0)                // It is the first element with an id since the last text.
	lineEnd, lineStart := int32(0), 0 // The innermost element that is a line ends here, and its text began there.
	needsNewline := false             // A line element has ended, and no newline has followed.
	for i := listing + 1; i < nodes[listing].End; i++ {
		if i >= lineEnd && lineEnd > 0 {
			lineEnd, needsNewline = 0, len(text) == lineStart || text[len(text)-1] != '\n'
		}
		if withID == 0 && (r.Doc.Has(i, "id") || r.Doc.Has(i, "name")) {
			withID = i
		}
		switch n := &nodes[i]; {
		case r.isBesideCode(listing, i):
			i = n.End - 1
		case n.Tag == atom.Br:
			text, needsNewline = append(text, '\n'), false
		case n.Is(dom.Text):
			piece := n.Data
			if skipsNewlines {
				piece = sourceNewline.ReplaceAllString(piece, "")
			}
			if needsNewline && !strings.HasPrefix(piece, "\n") {
				text = append(text, '\n')
			}
			if withID != 0 {
				named, withID = append(named, namedLine{withID, len(text)}), 0
			}
			text, needsNewline = appendClean(text, piece, false), false
		case r.isLine(i):
			if needsNewline || !endsLine(text) {
				text = append(text, '\n')
			}
			lineEnd, lineStart, needsNewline = n.End, len(text), false
			text = append(text, r.diffSign(i)...)
		case (n.Tag == atom.Del || n.Tag == atom.Ins) && endsLine(text):
			text = append(text, r.diffSign(i)...)
		default:
			text = append(text, r.codeSign(i)...)
		}
	}
	return text, named
}

// endsLine reports whether what is added to a text would start a line.
func endsLine(text []byte) bool { return len(text) == 0 || text[len(text)-1] == '\n' }

// isBesideCode reports whether a node of a listing is no part of its code, as a button or a line's number is.
func (r *walker) isBesideCode(listing, i int32) bool {
	nodes := r.Doc.Nodes
	n := &nodes[i]
	if n.Is(r.skip|dom.Spoken) || n.Tag == atom.Button || n.Tag == atom.Svg || r.isGutter(i) {
		return true
	}
	return nodes[listing].Tag == atom.Table && r.isFirstCell(i) && n.End < nodes[n.Parent].End
}

var sourceNewline = regexp.MustCompile(`\r?\n[ \t]*`)

// isLine reports whether an element of a listing is a line of its own.
func (r *walker) isLine(i int32) bool {
	nodes := r.Doc.Nodes
	n, parent := &nodes[i], &nodes[nodes[i].Parent]
	if n.Tag == atom.Code && parent.Tag == atom.Pre && n.End < parent.End && nodes[n.End].Tag == atom.Code {
		return true
	}
	return n.Is(dom.Block) && n.Tag != atom.Td || r.hasRole(i, codeLine|textLine)
}

// codeSign returns the character that a style draws for an element of a listing, or "".
func (r *walker) codeSign(i int32) string {
	classes := r.Doc.ClassesOf(i)
	switch tag := r.Doc.Nodes[i].Tag; {
	case tag == atom.Sup && r.Doc.Label(i) != "":
		return "^"
	case tag != atom.Td:
	case slices.Contains(classes, "blob-code-addition"):
		return "+"
	case slices.Contains(classes, "blob-code-deletion"):
		return "-"
	case slices.Contains(classes, "blob-code-context"):
		return " "
	}
	return ""
}

// diffSign returns the sign for a line that is marked as added or removed, unless its text starts with that.
func (r *walker) diffSign(line int32) string {
	nodes, classes := r.Doc.Nodes, r.Doc.ClassesOf(line)
	isDiff := slices.Contains(classes, "diff")
	var sign string
	switch {
	case nodes[line].Tag == atom.Ins, isDiff && slices.Contains(classes, "add"):
		sign = "+"
	case nodes[line].Tag == atom.Del, isDiff && slices.Contains(classes, "remove"):
		sign = "-"
	default:
		return ""
	}
	const reach = 4
	for _, n := range nodes[line:min(nodes[line].End, line+reach)] {
		if n.Is(dom.Text) && strings.HasPrefix(n.Data, sign) {
			return ""
		}
	}
	return sign
}

// isGutter reports whether an element of a listing holds line numbers, by its name or because they cannot be copied.
func (r *walker) isGutter(node int32) bool {
	classes := r.Doc.ClassesOf(node)
	if r.hasRole(node, lineNumbers|gutter) {
		return true
	}
	if !slices.Contains(classes, "select-none") && r.styleValue(node, "user-select") != "none" {
		return false
	}
	text := r.Doc.Label(node)
	return text != "" && strings.Trim(text, "0123456789 ") == ""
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
