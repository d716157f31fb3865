package blocks

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html/atom"

	"github.com/skrun/skrun/runtime/internal/web/dom"
)

// isListing reports whether an element is a listing, whose lines and indentation must be kept.
func (r *walker) isListing(i int32) bool {
	n := &r.Doc.Nodes[i]
	switch n.Tag {
	case atom.Pre, atom.Xmp, atom.Listing:
		return true
	case atom.Table:
		return r.isCodeTable(i)
	case atom.Ol: // Some highlighters number their lines with a list.
		return i+2 < n.End && r.hasRole(i+2, codeLine)
	case atom.Div, atom.Code, atom.P, atom.Span, atom.Samp, atom.Tt, atom.Figure, atom.Section:
	default:
		return false
	}
	return r.looksLikeListing(i)
}

// looksLikeListing judges an element whose tag does not say, by its class, its style and its lines.
func (r *walker) looksLikeListing(i int32) bool {
	n := &r.Doc.Nodes[i]
	if n.End == i+1 || r.top().marks&monospace != 0 {
		return false
	}
	if r.hasRole(i, editor) {
		return true
	}
	isCode := n.Tag == atom.Code || n.Tag == atom.Samp || n.Tag == atom.Tt
	isBox := r.hasRole(i, codeBox) || isCode && r.hasRole(i, namesLanguage)
	isBox = isBox || n.Tag == atom.Div && r.declaresCode(i)
	mayBeCode := isCode || isBox || r.top().inCodeBox || r.hasRole(i, mayHoldCode) || r.hasRole(i+1, codeLine)
	spaces := r.spacesIn(i)
	hasCodeFont := r.hasCodeFont(i)
	if !mayBeCode && spaces == 0 && !hasCodeFont {
		return false
	}
	isMonospace := isCode || isBox || r.hasRole(i, mayHoldCode) || hasCodeFont
	switch lines := r.linesOf(i); {
	case lines.hasProse:
		return false
	case hasCodeFont && n.Is(dom.Block) && lines.hasHardIndent && lines.breaks+lines.boxes > 0 && !lines.hasBoxes:
		return true
	case lines.marked > 0 && (isMonospace || mayBeCode):
		return true
	case spaces == keepsSpaces && r.top().spaces == 0, spaces != 0 && isMonospace:
		return lines.newlines > 0 || lines.breaks > 0 || lines.boxes > 1 && isMonospace
	case n.Is(dom.Preformatted) && !isCode:
		return lines.indents > 0 && 3*lines.indents >= lines.newlines && !lines.hasLinks
	case isCode:
		return lines.newlines > 0 && (isBox || r.top().inCodeBox || r.standsAsBlock(i)) ||
			lines.breaks > 0 && !r.inBlock() || lines.boxes > 1
	case n.Tag == atom.Span:
		return false
	default:
		return isBox && (lines.boxes == 0 && lines.newlines+lines.breaks > 0 || lines.boxes > 1 && !lines.hasBoxes)
	}
}

// hasCodeFont reports whether an element's own style gives it a font of fixed width.
func (r *walker) hasCodeFont(i int32) bool {
	family := strings.ToLower(r.styleValue(i, "font-family"))
	isNamed := func(font string) bool { return strings.Contains(family, font) }
	return family != "" && slices.ContainsFunc(codeFonts, isNamed)
}

var codeFonts = strings.Fields("monospace courier consolas menlo")

// declaresCode reports whether an element names a language, and has "code" in its class.
func (r *walker) declaresCode(i int32) bool {
	d := r.Doc
	return d.Nodes[i].Class != 0 && (d.Has(i, "data-lang") || d.Has(i, "data-language")) &&
		strings.Contains(d.Attr(i, "class"), "code")
}

// standsAsBlock reports whether a code element is in no paragraph or item, and has no text beside it.
func (r *walker) standsAsBlock(code int32) bool {
	nodes, next := r.Doc.Nodes, r.Doc.Nodes[code].End
	end := nodes[nodes[code].Parent].End
	if next < end && nodes[next].Is(dom.Text) && strings.TrimSpace(nodes[next].Data) == "" {
		next++
	}
	around := nodes[r.top().block].Tag
	return !r.inBlock() && r.table == nil && around != atom.P && around != atom.Li && around != atom.Dt &&
		(next == end || nodes[next].Is(dom.Block))
}

// lineCounts is how an element's content is cut into lines.
type lineCounts struct {
	newlines, breaks int // between its words
	boxes, marked    int // the children that are blocks, and those that are named as lines
	indents          int // the lines that start with white space
	hasLinks         bool
	hasHardIndent    bool // a text in it starts with no-break spaces
	hasProse         bool // it holds a paragraph, a list, a table or a listing of its own
	hasBoxes         bool // a block in it holds another block, or code of several lines
}

// linesOf looks at the start of an element, so that nested candidates cost no more than their size.
func (r *walker) linesOf(node int32) lineCounts {
	const maxNodes, maxBytes = 200, 2000
	var lines lineCounts
	nodes, hasText, endsLine := r.Doc.Nodes, false, false
	for i := node + 1; i < min(nodes[node].End, node+maxNodes); i++ {
		switch n := &nodes[i]; {
		case n.Is(dom.Text):
			text := n.Data[:min(len(n.Data), maxBytes)]
			words := strings.TrimSpace(text)
			before, after, _ := strings.Cut(text, words)
			endsLine = endsLine || strings.Contains(before, "\n")
			if words != "" && hasText && endsLine {
				lines.newlines++
			}
			lines.newlines += strings.Count(words, "\n")
			lines.indents += strings.Count(text, "\n  ") + strings.Count(text, "\n\t")
			endsLine = words == "" && endsLine || strings.Contains(after, "\n")
			lines.hasHardIndent = lines.hasHardIndent || strings.HasPrefix(strings.TrimLeft(text, " \n"), "\u00a0")
			hasText = hasText || words != ""
		case n.Tag == atom.A:
			lines.hasLinks = true
		case n.Tag == atom.Br:
			lines.breaks++
		case n.Parent == node && r.hasRole(i, codeLine|textLine):
			lines.marked++
		case n.Tag == atom.Div && n.Parent == node:
			lines.boxes++
		case n.Tag == atom.Div, n.Tag == atom.Code && lines.boxes > 0:
			lines.hasBoxes = true
		case n.Tag == atom.P && i == node+1 && n.End == nodes[node].End && r.hasRole(node, codeBox):
			// DocBook wraps all the lines in one paragraph.
		case n.Is(dom.Block):
			lines.hasProse = true
		}
	}
	return lines
}

// isCodeTable reports whether a table has a line of code in each row, as on a code host.
func (r *walker) isCodeTable(table int32) bool {
	const maxNodes = 24
	nodes := r.Doc.Nodes
	for i := table + 1; i < min(nodes[table].End, table+maxNodes) && nodes[i].Tag != atom.Table; i++ {
		if nodes[i].Tag != atom.Td {
			continue
		}
		isOneOfRows := nodes[nodes[i].Parent].End < nodes[table].End
		if r.hasRole(i, codeCell) || (r.hasRole(i, lineNumbers|gutter) || r.Doc.Has(i, "data-line-number")) && isOneOfRows {
			return true
		}
		if r.isFirstCell(i) && r.Doc.Label(i) == "1" {
			return r.isNumberedCode(nodes[nodes[i].Parent].Parent)
		}
	}
	return false
}

func (r *walker) isFirstCell(i int32) bool {
	return r.Doc.Nodes[i].Tag == atom.Td && r.Doc.Nodes[i].Parent == i-1
}

// isNumberedCode reports whether rows are each the next number and a line of code, and some line is indented.
func (r *walker) isNumberedCode(body int32) bool {
	nodes, number, isIndented := r.Doc.Nodes, 0, false
	for row := range r.Doc.Children(body) {
		number++
		if nodes[row].End == row+1 || r.Doc.Label(row+1) != strconv.Itoa(number) {
			return false
		}
		cell := nodes[row+1].End
		if cell == nodes[row].End || nodes[cell].End != nodes[row].End {
			return false
		}
		if cell+2 < nodes[cell].End {
			tag, text := nodes[cell+1].Tag, &nodes[cell+2]
			isCode := tag == atom.Code || tag == atom.Pre
			isIndented = isIndented || isCode && text.Is(dom.Text) && isBlank(firstRune(text.Data))
		}
	}
	return isIndented
}
