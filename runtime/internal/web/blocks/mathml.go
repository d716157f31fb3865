package blocks

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/skrun/skrun/runtime/internal/web/dom"
)

// maxFormulaDepth is how deep a formula's structure is followed. What lies deeper gives only its text.
const maxFormulaDepth = 48

// texOf writes a formula that has no TeX source as TeX. It reads MathML, and the trees that
// MathJax 3 and KaTeX draw, which mirror MathML.
func texOf(d *dom.Document, node int32) string {
	return strings.TrimSpace(texWriter{d, 0}.tex(node))
}

type texWriter struct {
	*dom.Document
	depth int
}

// texPatterns give the TeX of the elements that have a fixed number of operands, which #1 to #3 stand for.
var texPatterns = map[string]string{
	"mfrac": `\frac{#1}{#2}`, "mroot": `\sqrt[#2]{#1}`, "msup": "#1^{#2}", "msub": "#1_{#2}",
	"msubsup": "#1_{#2}^{#3}", "munder": `\underset{#2}{#1}`, "mover": `\overset{#2}{#1}`,
	"munderover": "#1_{#2}^{#3}",

	// These renderers put the operands in the order in which they stack them.
	"mjx-msubsup": "#1_{#3}^{#2}", "mjx-munderover": "#2_{#3}^{#1}", "mjx-mroot": `\sqrt[#1]{#2}`,
	"katex-mfrac": `\frac{#2}{#1}`, "katex-sup": "^{#1}", "katex-sub": "_{#1}",
	"katex-subsup": "_{#1}^{#2}", "katex-under": "#2_{#1}", "katex-underover": "#2_{#1}^{#3}",
}

var (
	texAccents = map[string]string{
		"^": `\hat`, "ˆ": `\hat`, "¯": `\bar`, "‾": `\bar`, "―": `\bar`, "→": `\vec`, "\u20d7": `\vec`, "˙": `\dot`,
		"¨": `\ddot`, "~": `\tilde`, "˜": `\tilde`,
	}
	texFonts   = map[string]string{"double-struck": `\mathbb`, "bold": `\mathbf`, "script": `\mathcal`}
	texEscaper = strings.NewReplacer("{", `\{`, "}", `\}`, "%", `\%`, "$", `\$`, "&", `\&`, "\u2061", " ", "\u2064", "+")

	// contentSigns are the operators of content MathML that go between their operands.
	contentSigns = map[string]string{
		"plus": "+", "minus": "-", "times": "×", "divide": "/", "power": "^", "eq": "=", "neq": "≠", "lt": "<",
		"gt": ">", "leq": "≤", "geq": "≥",
	}
)

// name returns the MathML element that a node is or draws.
func (w texWriter) name(node int32) string {
	name := cmp.Or(w.Attr(node, "data-mml-node"), w.Nodes[node].Data)
	name = name[strings.IndexByte(name, ':')+1:]
	return strings.ToLower(strings.TrimPrefix(name, "mjx-"))
}

func (w texWriter) tex(node int32) string {
	w.depth++
	if w.Nodes[node].Is(dom.Text) || w.depth > maxFormulaDepth {
		return w.token(node)
	}
	name := w.name(node)
	switch name {
	case "mphantom", "annotation", "annotation-xml", "defs", "title", "surd":
		return ""
	case "mspace":
		return " "
	case "mi", "mn", "mo", "ms", "mtext", "ci", "cn":
		return w.styledToken(node, name)
	case "span":
		return w.katex(node)
	}
	parts := w.operands(node)
	if tex := w.layout(node, name, parts); tex != "" {
		return tex
	}
	return joinTeX(parts)
}

// layout returns the TeX of an element that arranges its operands, or "" for one that only lines them up.
func (w texWriter) layout(node int32, name string, parts []string) string {
	first, second := operand(parts, 0), operand(parts, 1)
	switch {
	case name == "msqrt":
		return `\sqrt{` + strings.TrimSuffix(joinTeX(parts), "√") + "}"
	case name == "mfrac" && strings.Trim(cmp.Or(w.Attr(node, "linethickness"), "1"), "0.ptxem") == "":
		return "{" + first + ` \atop ` + second + "}"
	case name == "mover" && texAccents[second] != "":
		return texAccents[second] + "{" + first + "}"
	case name == "mfenced":
		separator := string(firstRune(cmp.Or(strings.TrimSpace(w.Attr(node, "separators")), ",")))
		return w.fence(node, "open", "(") + strings.Join(parts, separator) + w.fence(node, "close", ")")
	case name == "mtable":
		return `\begin{matrix}` + strings.Join(parts, ` \\ `) + `\end{matrix}`
	case name == "mtr" || name == "mlabeledtr":
		return strings.Join(parts, " & ")
	case name == "menclose" && strings.Contains(w.Attr(node, "notation"), "strike"):
		return `\cancel{` + joinTeX(parts) + "}"
	case name == "mmultiscripts" && len(parts) > 0:
		return multiscripts(parts)
	case name == "mprescripts":
		return prescriptsMark
	case name == "semantics" || name == "maction":
		return first
	case name == "apply" && len(parts) > 1:
		return application(first, parts[1:])
	case len(parts) == 0 && w.Nodes[node].Parent > 0 && w.name(w.Nodes[node].Parent) == "apply":
		return name
	}
	return fillPattern(cmp.Or(texPatterns[w.Nodes[node].Data], texPatterns[name]), parts)
}

// operands returns the TeX of an element's operands. MathJax wraps them in boxes, which are looked through.
func (w texWriter) operands(node int32) []string {
	var parts []string
	for i := node + 1; i < w.Nodes[node].End; {
		n := &w.Nodes[i]
		isBox := strings.HasPrefix(n.Data, "mjx-") && !strings.HasPrefix(n.Data, "mjx-m") && n.Data != "mjx-texatom"
		switch {
		case n.Is(dom.Text) && strings.TrimSpace(n.Data) == "", n.Data == "mjx-surd", n.Data == "rect":
		case isBox && !n.Is(dom.Text):
			i++
			continue
		case n.Is(dom.Hidden):
		default:
			parts = append(parts, w.tex(i))
		}
		i = n.End
	}
	return parts
}

// token returns the visible text in a node. MathJax 3 gives each character as a number in an attribute.
func (w texWriter) token(node int32) string {
	var text []byte
	for i := node; i < w.Nodes[node].End; i++ {
		n := &w.Nodes[i]
		code := w.Attr(i, "data-c")
		if classes := w.ClassesOf(i); n.Data == "mjx-c" && len(classes) > 0 && n.End == i+1 {
			code = strings.TrimPrefix(classes[0], "mjx-c")
		}
		switch character, err := strconv.ParseUint(cmp.Or(code, "0"), 16, 21); {
		case n.Is(dom.Hidden):
			i = n.End - 1
		case n.Is(dom.Text):
			text = append(text, n.Data...)
		case err == nil && character > 0:
			text = utf8.AppendRune(text, upright(rune(character)))
		}
	}
	return Clean(texEscaper.Replace(string(text)))
}

// upright returns the plain letter for one of Unicode's italic mathematical letters.
func upright(c rune) rune {
	switch {
	case c >= '𝐴' && c <= '𝑍':
		return c - '𝐴' + 'A'
	case c >= '𝑎' && c <= '𝑧':
		return c - '𝑎' + 'a'
	}
	return c
}

func (w texWriter) styledToken(node int32, name string) string {
	text := w.token(node)
	switch font := texFonts[w.Attr(node, "mathvariant")]; {
	case text == "":
		return ""
	case font != "":
		return font + "{" + text + "}"
	case name == "mtext":
		return `\text{ ` + text + " }"
	case name == "mi" && utf8.RuneCountInString(text) > 1: // The name of a function, such as sin.
		return `\operatorname{` + text + "}"
	}
	return text
}

func (w texWriter) fence(node int32, key, usual string) string {
	if w.Has(node, key) {
		return texEscaper.Replace(w.Attr(node, key))
	}
	return usual
}

// katex returns the TeX of a span of KaTeX's drawing, which stacks operands from the bottom up in a "vlist".
func (w texWriter) katex(node int32) string {
	classes := w.ClassesOf(node)
	isStack := func(class string) bool { return class == "mfrac" || class == "msupsub" || class == "op-limits" }
	kind := slices.IndexFunc(classes, isStack)
	const listOffset = 3 // The list is in a row, which is in a table.
	if kind < 0 || node+listOffset >= w.Nodes[node].End {
		tex := strings.Join(w.operands(node), "")
		if slices.Contains(classes, "sqrt") {
			return `\sqrt{` + tex + "}"
		}
		return tex
	}
	parts := slices.DeleteFunc(w.operands(node+listOffset), func(part string) bool { return part == "" })
	pattern := "katex-sup"
	switch {
	case classes[kind] == "mfrac":
		pattern = "katex-mfrac"
	case len(parts) == 3:
		pattern = "katex-underover"
	case classes[kind] == "op-limits":
		pattern = "katex-under"
	case len(parts) == 2:
		pattern = "katex-subsup"
	case slices.Contains(w.ClassesOf(node+1), "vlist-t2"): // The stack reaches below the line.
		pattern = "katex-sub"
	}
	return fillPattern(texPatterns[pattern], parts)
}

func operand(parts []string, i int) string {
	if i < len(parts) {
		return parts[i]
	}
	return ""
}

// fillPattern puts operands in a pattern's places. A base of several terms is put in braces, so
// that a power applies to all of it.
func fillPattern(pattern string, parts []string) string {
	var tex strings.Builder
	for i, piece := range strings.Split(pattern, "#") {
		if i > 0 {
			part := operand(parts, int(piece[0]-'1'))
			isCompound := strings.ContainsAny(part, "+-−^_/") || strings.Contains(part, `\frac`)
			isBracketed := strings.HasPrefix(part, "(") && strings.IndexByte(part, ')') == len(part)-1
			if i == 1 && pattern[0] == '#' && isCompound && !isBracketed {
				part = "{" + part + "}"
			}
			piece = part + piece[1:]
		}
		tex.WriteString(piece)
	}
	return tex.String()
}

// joinTeX lines up operands, and keeps two numbers from becoming one.
func joinTeX(parts []string) string {
	var tex strings.Builder
	for _, part := range parts {
		if unicode.IsDigit(lastRune(tex.String())) && startsWithDigit(part) {
			tex.WriteString(`\,`)
		}
		tex.WriteString(part)
	}
	return tex.String()
}

// prescriptsMark is the operand of mmultiscripts after which the scripts go before the base.
const prescriptsMark = "{}"

// multiscripts writes a base that is followed by pairs of a subscript and a superscript.
func multiscripts(parts []string) string {
	var before, after strings.Builder
	side, count := &after, 0
	for _, part := range parts[1:] {
		if part == prescriptsMark {
			side, count = &before, 0
			side.WriteString(part)
			continue
		}
		if part != "" {
			side.WriteString([]string{"_{", "^{"}[count%2] + part + "}")
		}
		count++
	}
	return before.String() + parts[0] + after.String()
}

// application writes content MathML's apply element.
func application(operator string, arguments []string) string {
	if sign := contentSigns[operator]; sign != "" && len(arguments) > 1 {
		return "(" + strings.Join(arguments, sign) + ")"
	}
	return cmp.Or(contentSigns[operator], operator) + "(" + strings.Join(arguments, ",") + ")"
}
