package blocks

import (
	"strings"
	"unicode"

	"golang.org/x/net/html/atom"

	"github.com/skrun/skrun/runtime/internal/web/dom"
)

// scriptSign returns "^" for an element that raises its text, "_" for one that lowers it, and else "".
func (r *walker) scriptSign(i int32) string {
	position := ""
	tag := r.Doc.Nodes[i].Tag
	if tag == atom.Span {
		position = r.styleValue(i, "vertical-align")
	}
	switch {
	case tag == atom.Sup || position == "super":
		return "^"
	case tag == atom.Sub || position == "sub":
		return "_"
	}
	return ""
}

var ordinalEndings = setOf("st, nd, rd, th, er, re, ère, ème, eme, ers, nde, º, ª")

// isOrdinalEnding reports whether raised text after a number is no power. Only French raises a lone "e" so.
func (r *walker) isOrdinalEnding(text string) bool {
	return ordinalEndings[text] || text == "e" && strings.HasPrefix(r.Doc.Attr(0, "lang"), "fr")
}

// openScript marks a superscript or a subscript, without which 10⁻³ would read as 10-3 and 101₂ as 1012.
func (r *walker) openScript(f *frame, sign string) {
	d := r.Doc
	text, before, after := d.Label(f.node), r.lastCharacter(), r.characterAfter(f.node)
	isLarge := text == "" && d.Nodes[f.node].End-f.node > 12
	isNumber := text != "" && strings.TrimLeft(strings.TrimLeft(text, "+-−–"), "0123456789") == ""
	touches := r.inBlock() && r.gap < spaceGap
	switch start := firstRune(text); {
	case isNumber && sign == "^" && r.isNumerator(f.node, after): // The numerator of 3 1⁄2.
		if unicode.IsDigit(before) {
			r.widenGap(spaceGap)
		}
		return
	case sign == "_" && (isFractionBar(before) || before == '/'):
		return
	case isLarge && !touches, isLarge && r.isNoteMark(f):
		return
	case isLarge:
	case start == '.' && startsWithDigit(text[1:]) && touches && !r.endsInPrice(): // 10 to the power of .5
	case !isAlphanumeric(start) && !strings.ContainsRune("+-−–(∞", start) || strings.ContainsFunc(text, isCurrencySign):
		r.widenGap(styleGap)
		return
	case unicode.IsDigit(before) && r.isOrdinalEnding(text):
		return
	case r.isNoteMark(f):
		if start != '(' {
			r.addText("[", 0)
			f.closer, r.joinsNext = "]", true
		}
		return
	case touches, isNumber && unicode.IsDigit(before) && r.gap == spaceGap:
	case !isNumber || !unicode.IsLetter(after) || !r.inBlock(): // Only an isotope's number comes before its base.
		r.widenGap(edgeGap)
		return
	}
	if touches || unicode.IsDigit(before) && !unicode.IsLetter(after) {
		r.gap = noGap
	}
	if sign == "_" && isNumber && startsWithDigit(text) {
		f.marks |= lowered
		return
	}
	isOneTerm := isNumber || text != "" && !strings.ContainsFunc(text, func(c rune) bool { return !isAlphanumeric(c) })
	if len(text) > 1 && !isOneTerm || isLarge || isAlphanumeric(after) || r.holdsScript(f.node) {
		sign, f.closer = sign+"(", ")"
	}
	f.marks |= verbatim
	r.addText(sign, 0)
	r.joinsNext = true
}

// closeScript ends a superscript or a subscript before any white space at its end.
func (r *walker) closeScript(closer string) {
	trailing := r.gap
	r.gap = noGap
	r.addText(closer, 0)
	r.gap = trailing
}

// isNumerator reports whether a superscript is followed by a slash and a subscript.
func (r *walker) isNumerator(node int32, after rune) bool {
	next := int(r.Doc.Nodes[node].End) + 1
	return isFractionBar(after) || after == '/' && next < len(r.Doc.Nodes) && r.Doc.Nodes[next].Tag == atom.Sub
}

// endsInPrice reports whether the open block ends in an amount of money.
func (r *walker) endsInPrice() bool {
	last := Block{from: max(r.open.from, r.open.to-2), to: r.open.to}
	return HasPrice(r.AppendText(nil, &last, 200))
}

func isFractionBar(c rune) bool { return c == '⁄' || c == '∕' }

// isNoteMark reports whether a superscript is a link to a footnote.
func (r *walker) isNoteMark(f *frame) bool {
	first := f.node + 1
	return r.Doc.Nodes[first].Tag == atom.A || f.link != 0 && f.link == r.Doc.Nodes[f.node].Parent && f.link+1 == f.node
}

func (r *walker) holdsScript(node int32) bool {
	for child := range r.Doc.Children(node) {
		if tag := r.Doc.Nodes[child].Tag; tag == atom.Sup || tag == atom.Sub {
			return true
		}
	}
	return false
}

// lastCharacter returns the end of the open block's text, or 0.
func (r *walker) lastCharacter() rune {
	if !r.inBlock() {
		return 0
	}
	return lastRune(r.spans[len(r.spans)-1].text)
}

// characterAfter returns the start of the text that touches an element's end, or 0.
func (r *walker) characterAfter(node int32) rune {
	nodes := r.Doc.Nodes
	parent := &nodes[nodes[node].Parent]
	for i := nodes[node].End; i < min(parent.End, nodes[node].End+3) && !nodes[i].Is(dom.Block); i++ {
		if nodes[i].Is(dom.Text) {
			return firstRune(nodes[i].Data)
		}
		if r.scriptSign(i) != "" || nodes[i].Tag == atom.Br {
			break
		}
	}
	return 0
}

// lowerDigits returns text with Unicode's subscript digits.
func lowerDigits(text string) string {
	return strings.Map(func(c rune) rune {
		if c >= '0' && c <= '9' {
			return c - '0' + '₀'
		}
		return c
	}, text)
}
