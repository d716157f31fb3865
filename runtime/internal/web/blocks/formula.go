package blocks

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/html/atom"

	"github.com/skrun/skrun/runtime/internal/web/dom"
)

// withheldFormula stands for a formula whose only source is out of sight and reads like a sentence.
const withheldFormula = "[formula]"

// readFormula reads an element that is a formula, as TeX, and reports whether it was one.
func (r *walker) readFormula(i int32) bool {
	d, n := r.Doc, &r.Doc.Nodes[i]
	var tex string
	switch {
	case n.Tag == atom.Img:
		tex = r.imageFormula(i)
	case n.Tag == atom.Script:
		r.readScript(i)
		return true
	case r.hasRole(i, renderedFormula) && r.precedesSource(i):
		return true
	case isMath(n) && !r.wasLeftOpen(i):
		tex = sourceOf(d, i)
		if tex == "" || readsAsProse(tex) {
			// A visitor sees the MathML itself, so it may say anything.
			r.addFormula(texOf(d, i), d.Attr(i, "display") == "block")
			return true
		}
	case r.hasRole(i, renderedFormula|formulaWrapper) || n.Data == "mjx-container":
		tex = r.wrappedFormula(i)
	case n.End == i+1:
		tex = texAttribute(d, i)
	}
	if tex == "" {
		return false
	}
	if readsAsProse(tex) {
		if n.End > i+1 {
			return false // What is drawn is read in its place.
		}
		r.addLabel(withheldFormula)
		return true
	}
	display := d.Attr(i, "display")
	r.addFormula(tex, n.Is(dom.Block) || display == "block" || display == "true" || r.hasRole(i, displayed))
	return true
}

// readScript reads the source of a MathJax 2 formula. No other script is in the tree.
func (r *walker) readScript(i int32) {
	d := r.Doc
	if d.Nodes[i].End == i+1 {
		return
	}
	tex, language := d.Nodes[i+1].Data, d.Attr(i, "type")
	if strings.HasPrefix(language, "math/mml") {
		tex = texOf(dom.ParseXHTML(tex), dom.Body)
	}
	if readsAsProse(tex) {
		r.addLabel(withheldFormula)
		return
	}
	r.addFormula(tex, strings.Contains(language, "display"))
}

func isMath(n *dom.Node) bool {
	return n.Tag == atom.Math || n.Tag == 0 && strings.HasSuffix(n.Data, ":math")
}

// wasLeftOpen reports whether a math element, or one around it, has run on over the blocks after it.
func (r *walker) wasLeftOpen(math int32) bool {
	inside := r.Doc.Nodes[math+1 : r.Doc.Nodes[math].End]
	if math >= r.openMathEnd && slices.ContainsFunc(inside, func(n dom.Node) bool { return n.Is(dom.Block) }) {
		r.openMathEnd = r.Doc.Nodes[math].End
	}
	return math < r.openMathEnd
}

// addFormula adds TeX to the text, on a line of its own if it is displayed.
func (r *walker) addFormula(tex string, isDisplayed bool) {
	if isDisplayed {
		r.widenGap(lineGap)
	}
	r.addText(bareTeX(tex), formula)
	if isDisplayed {
		r.widenGap(lineGap)
	}
}

// texWrappers are what generators put around a formula's own TeX.
var texWrappers = [][2]string{
	{"$$", "$$"}, {"$", "$"}, {`\(`, `\)`}, {`\[`, `\]`}, {"% <![CDATA[", "%]]>"}, {`{\displaystyle`, "}"},
	{`{\textstyle`, "}"},
}

func bareTeX(tex string) string {
	tex = strings.TrimSpace(tex)
	for _, wrapper := range texWrappers {
		if inner, ok := strings.CutPrefix(tex, wrapper[0]); ok && strings.HasSuffix(inner, wrapper[1]) {
			tex = strings.TrimSpace(strings.TrimSuffix(inner, wrapper[1]))
		}
	}
	// On one line, a comment would swallow the rest of the formula. LaTeXML ends wrapped lines with an empty one.
	return strings.ReplaceAll(tex, "%\n", "")
}

// readsAsProse reports whether TeX has more plain words in a row than an icon's label may have.
// A visitor does not see a formula's source, so it must not be a place for instructions.
func readsAsProse(tex string) bool {
	words := 0
	for field := range strings.FieldsFuncSeq(tex, func(c rune) bool { return isBlank(c) || c == '{' || c == '~' }) {
		word := strings.Trim(field, `.,:;!?'"$}`)
		switch {
		case strings.ContainsAny(word, `\^_=+()<>&`):
			words = 0
		case len(word) > 1 && !startsWithDigit(word):
			words += int(countWords(word))
		}
		if words > maxLabelWords {
			return true
		}
	}
	return hasManyWords(tex)
}

// hasManyWords reports whether TeX has more different words than a formula needs, whatever stands between them.
func hasManyWords(tex string) bool {
	const maxWords, minLetters = 16, 3
	seen := map[string]bool{}
	for field := range strings.FieldsFuncSeq(tex, func(c rune) bool { return !unicode.IsLetter(c) && c != '\\' }) {
		if word, _, _ := strings.Cut(field, `\`); len(word) >= minLetters {
			seen[word] = true
		}
		if len(seen) > maxWords {
			return true
		}
	}
	return false
}

// sourceOf returns the TeX that a math element was made from, or "".
func sourceOf(d *dom.Document, math int32) string {
	for child := range d.Children(math) {
		for note := range d.Children(child) {
			isTeX := strings.HasSuffix(strings.ToLower(d.Attr(note, "encoding")), "tex")
			if isTeX && d.Nodes[note].End > note+1 && d.Nodes[note+1].Is(dom.Text) {
				return d.Nodes[note+1].Data
			}
		}
	}
	// Some publishers put speech, or only the word "math", in alttext.
	if alt := d.Attr(math, "alttext"); d.Nodes[math].End == math+1 || strings.ContainsAny(alt, `\^_=`) {
		return alt
	}
	return texAttribute(d, math)
}

func texAttribute(d *dom.Document, node int32) string {
	for key, value := range d.Attrs(node) {
		if key == "data-tex" || key == "data-latex" {
			return value
		}
		if key == "data-mathml" {
			return texOf(dom.ParseXHTML(value), dom.Body)
		}
	}
	return ""
}

// wrappedFormula returns the TeX of an element that holds a formula in several forms, such as
// hidden MathML beside a picture. It returns "" if the element holds none.
func (r *walker) wrappedFormula(wrapper int32) string {
	d := r.Doc
	if wrapper < r.searchedUpTo {
		return ""
	}
	r.searchedUpTo = d.Nodes[wrapper].End
	source := ""
	for i := wrapper; i < d.Nodes[wrapper].End; i++ {
		switch n := &d.Nodes[i]; {
		case isMath(n):
			return cmp.Or(sourceOf(d, i), texOf(d, i))
		case source != "":
		case n.Tag == atom.Img:
			source = d.Attr(i, "alt")
		default:
			source = texAttribute(d, i)
		}
	}
	return cmp.Or(source, texOf(d, wrapper))
}

// precedesSource reports whether MathJax 2 drew an element from the script that follows it.
// The script is then read in its place.
func (r *walker) precedesSource(i int32) bool {
	nodes := r.Doc.Nodes
	end := nodes[nodes[i].Parent].End
	next := nodes[i].End
	for range 2 { // A preview comes before the drawing.
		if next < end && r.hasRole(next, renderedFormula) {
			next = nodes[next].End
		}
	}
	return next < end && nodes[next].Tag == atom.Script
}

var power = regexp.MustCompile(`[\w)]\^[\w(-]`)

// imageFormula returns the alt text of an image that is a formula, or "".
func (r *walker) imageFormula(img int32) string {
	d := r.Doc
	alt := strings.TrimSpace(d.Attr(img, "alt"))
	if alt == "" {
		return ""
	}
	isTeX := strings.ContainsAny(alt, `\^`) && strings.ContainsAny(alt, "{=") ||
		strings.Contains(alt, "^") && power.MatchString(alt)
	if isTeX || bareTeX(alt) != alt && strings.Trim(alt, "$") != "" {
		return alt
	}
	parent := d.Nodes[img].Parent
	isNamed := slices.ContainsFunc([]int32{img, parent, d.Nodes[parent].Parent}, func(node int32) bool {
		return r.hasRole(node, formulaImage)
	})
	hasSigns := strings.ContainsAny(alt, `\^_=+<>/(`) || !strings.Contains(alt, " ")
	if hasSigns && (isNamed || strings.Contains(d.Attr(img, "src"), "latex")) {
		return alt
	}
	return ""
}
