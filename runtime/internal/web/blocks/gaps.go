package blocks

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html/atom"
)

// passEdge notes the start or the end of an inline element. A style sheet, which is not fetched,
// may set the element apart from its neighbours, and the markup says how likely that is.
func (r *walker) passEdge(node int32, isEnd bool) {
	n := &r.Doc.Nodes[node]
	switch n.Tag {
	case atom.Button, atom.Label:
		r.widenGap(spaceGap)
		return
	case atom.Mark, atom.U, atom.Ins, atom.Font, atom.Var, atom.Abbr, atom.Bdi, atom.Nobr, atom.Ruby, atom.Rb,
		atom.Sup, atom.Sub:
		return
	}
	if r.top().marks&verbatim != 0 || r.hasRole(node, highlighted) {
		return
	}
	switch {
	case !isEnd && r.afterElement:
		r.widenGap(edgeGap)
	case n.Class != 0 || n.Tag == atom.Small || n.Tag == atom.Time:
		r.widenGap(styleGap)
	case isEnd:
		r.widenGap(tagGap)
	}
	r.afterElement = r.afterElement || isEnd
	r.sawClass = r.sawClass || n.Class != 0
}

// settleGap returns what is written between two spans: nothing, a space or a new line.
func (r *walker) settleGap(left, right *span) gap {
	switch {
	case right.gap == lineGap:
		return lineGap
	case right.gap == noGap || r.joinsNext:
		return noGap
	case right.gap == spaceGap || r.areApart(left, right):
		return spaceGap
	}
	return noGap
}

// areApart decides whether two spans that touch in the markup are separate words. Without the
// page's styles that is a guess: "APIOperational" is wrong, and so is "shutil. Error".
func (r *walker) areApart(left, right *span) bool {
	a, b := lastRune(left.text), firstRune(right.text)
	ends := isAlphanumeric(a) || strings.ContainsRune("%):!?", a)
	differ := left.marks ^ right.marks
	switch {
	case left.marks&right.marks&monospace != 0, (left.marks|right.marks)&(verbatim|formula) != 0 && !r.sawClass:
		return false
	case differ&struck != 0 && (ends || isCurrencySign(a)) && !unicode.IsPunct(b):
		return true
	case isCurrencySign(a): // "9 €" is followed by a word, and "€" by its amount.
		return len(left.text) > utf8.RuneLen(a) && startsWithDigit(left.text) && !unicode.IsPunct(b)
	case isCurrencySign(b):
		return ends && (!unicode.IsDigit(a) || len(right.text) > utf8.RuneLen(b))
	case !isAlphanumeric(b):
		return false
	case left.link != right.link && left.link != 0 && right.link != 0:
		inSentence := r.open.Words > r.open.LinkWords
		runsOn := inSentence && isUnspaced(a) && isUnspaced(b)
		return ends && !runsOn
	case isUnspaced(a) || isUnspaced(b):
		return right.gap == edgeGap && isStatus(right.text)
	case a == '.':
		return unicode.IsUpper(b) && !isQualifier(left.text)
	case a == ':':
		return !strings.HasSuffix(left.text, "::") && (!unicode.IsDigit(b) || !isClockPart(left.text))
	case !isAlphanumeric(a):
		return ends
	}
	return r.areSeparateWords(left, right)
}

// areSeparateWords is areApart where letters or digits meet.
func (r *walker) areSeparateWords(left, right *span) bool {
	a, b := lastRune(left.text), firstRune(right.text)
	differ := left.marks ^ right.marks
	inParagraph := r.Doc.Nodes[r.top().block].Tag == atom.P
	if unicode.IsLetter(a) && unicode.IsLetter(b) && !unicode.IsUpper(b) {
		// This is a drop capital, letters that are animated one by one, a plural after a link, or a stressed syllable.
		isPart := len(left.text) == utf8.RuneLen(a) || len(right.text) == 1 || differ&(bold|italic) != 0
		isStyledApart := r.sawClass && !inParagraph || isStatus(right.text)
		startsElement := right.gap == edgeGap || !r.afterElement
		return startsElement && isStyledApart && !isPart
	}
	if right.gap == tagGap { // Only a label in bold or a link is apt to be set apart with no class.
		endsPhrase := unicode.IsUpper(b) && (unicode.IsDigit(a) || strings.Contains(left.text, " "))
		isLabel := differ&bold != 0 || left.link != right.link || unicode.IsUpper(b) && r.top().level == 0
		return endsPhrase || isLabel && !inParagraph
	}
	return true
}

// isQualifier reports whether text ends in the first part of a dotted name, as "java.lang." does,
// and not in the last word of a sentence.
func isQualifier(text string) bool {
	start := strings.LastIndexFunc(text, unicode.IsSpace) + 1
	name := strings.TrimRight(text[start:], ".")
	return start == 0 && !unicode.IsUpper(firstRune(name)) && !startsWithDigit(name) || strings.ContainsAny(name, "._")
}

// isClockPart reports whether text that ends in a colon is the hours of a time.
func isClockPart(text string) bool {
	return text == ":" || unicode.IsDigit(lastRune(text[:len(text)-1]))
}

// isUnspaced reports whether a character is of a script that puts no spaces between words, or is its punctuation.
func isUnspaced(c rune) bool {
	return c >= 0x3000 && c < 0xA000 || c >= 0xFF00 && c < 0xFFA0 || c >= 0x20000 && c < 0x32400 ||
		c >= 0xE00 && c < 0xF00 || c >= 0x1000 && c < 0x10A0 || c >= 0x1780 && c < 0x1800
}

func isAlphanumeric(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }

func isCurrencySign(c rune) bool { return unicode.Is(unicode.Sc, c) }
