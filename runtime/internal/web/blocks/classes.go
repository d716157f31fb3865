package blocks

import (
	"cmp"
	"strings"

	"github.com/skrun/skrun/runtime/internal/web/dom"
)

// A classRole is what the class names of the common generators say about how an element is read.
type classRole uint32

const (
	formulaWrapper  classRole = 1 << iota // holds one formula in several forms
	renderedFormula                       // MathJax 2 drew it
	formulaImage                          // an image in or of it may be a formula
	displayed                             // a formula on a line of its own
	codeBox                               // is or holds a listing
	mayHoldCode                           // its lines, if it has any, are code
	namesLanguage                         // such as language-go
	editor                                // holds the lines of a code editor
	codeLine                              // one line of a listing
	textLine                              // one line, of a listing or of a poem
	codeCell                              // the cell of a table that holds a line of code, or all of them
	lineNumbers
	gutter      // beside a listing, it holds line numbers
	signature   // a declaration, in which every space is written out
	highlighted // a part of a word that a search found
	keepsSpaces // white-space: pre
	collapses   // white-space: normal, which undoes the others
	keepsLines  // white-space: pre-wrap or pre-line
)

var roleOfClass = indexByWord(map[classRole]string{
	formulaWrapper:              "katex mwe-math-element",
	formulaWrapper | displayed:  "katex-display mwe-math-element-block",
	renderedFormula:             "MathJax MathJax_Preview MathJax_SVG MathJax_CHTML MathJax_MathML",
	renderedFormula | displayed: "MathJax_Display MathJax_SVG_Display MJXc-display",
	formulaImage: `math latex tex equation formula formulaInl formulaDsp inlineequation informalequation stem
		stemblock ql-img-inline-formula ql-img-displayed-equation equation_image Wirisformula eeimg
		mwe-math-fallback-image-inline mwe-math-fallback-image-display`,
	codeBox: `code-block codeblock codeBlock code_block code-snippet hljs code sourceCode programlisting literallayout
		codehilite codecolorer phpcode w3-code`,
	mayHoldCode: "fragment syntaxhighlighter highlight font-mono terminal",
	editor:      "CodeMirror-code view-lines ace_text-layer",
	codeLine: `code-line codeline cm-line view-line ace_line crayon-line urvanov-syntax-highlighter-line token-line
		ec-line ql-code-block react-code-line-contents react-file-line de1`,
	textLine: "line",
	codeCell: "blob-code hljs-ln-code line-content lines-code line_content",
	lineNumbers: `lineno linenos linenodiv ln lnt line-number linenumber line-numbers-rows line-numbers-wrapper
		rouge-gutter hljs-ln-numbers blob-num lines-num crayon-nums cm-gutters CodeMirror-gutter-wrapper
		react-line-numbers react-syntax-highlighter-line-number source-line-no ttc`,
	gutter:      "gutter",
	signature:   "sig descname descclassname memname member-signature type-signature code-header signature texhtml",
	highlighted: "highlighted searchword search-highlight searchmatch",
})

// indexByWord turns lists of words into a map from each word to the key of its list.
func indexByWord[K comparable](lists map[K]string) map[string]K {
	index := map[string]K{}
	for key, words := range lists {
		for word := range strings.FieldsSeq(words) {
			index[word] = key
		}
	}
	return index
}

// classRoles returns the roles of each of a document's class attributes.
func classRoles(d *dom.Document) []classRole {
	roles := make([]classRole, len(d.Classes))
	for i, classes := range d.Classes {
		for _, class := range classes {
			roles[i] |= roleOfClass[class]
			if strings.HasPrefix(class, "language-") {
				roles[i] |= namesLanguage
			}
		}
	}
	return roles
}

// hasRole reports whether an element's classes give it any of the roles.
func (r *walker) hasRole(node int32, roles classRole) bool {
	return r.roles[r.Doc.Nodes[node].Class]&roles != 0
}

// styleValue returns what an element's own style attribute sets a property to, or "".
func (r *walker) styleValue(node int32, property string) string {
	_, rest, _ := strings.Cut(r.Doc.Attr(node, "style"), property)
	rest, isSet := strings.CutPrefix(strings.TrimSpace(rest), ":")
	if !isSet {
		return ""
	}
	if end := strings.IndexAny(rest, ";!"); end >= 0 {
		rest = rest[:end]
	}
	return strings.TrimSpace(rest)
}

// spacesIn returns what a child of the open element keeps of its white space: keepsSpaces, keepsLines or 0.
func (r *walker) spacesIn(node int32) classRole {
	return cmp.Or(r.whiteSpace(node), r.top().spaces) &^ collapses
}

// whiteSpace returns keepsSpaces, keepsLines or collapses if an element's style says so, and else 0.
func (r *walker) whiteSpace(node int32) classRole {
	switch n := &r.Doc.Nodes[node]; {
	case n.Is(dom.Preformatted):
		return keepsSpaces
	case n.Is(dom.KeepsLines):
		return keepsLines
	case n.Is(dom.CollapsesSpaces):
		return collapses
	}
	return 0
}
