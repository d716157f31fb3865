package pdf

import (
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A word is a run of characters with no space in it.
type word struct {
	box
	text string
	// pitch is the width of its characters if they are all ASCII and equally wide, and otherwise 0.
	pitch      float32
	startsLine bool
	hyphenated bool // A hyphen, which text lacks, follows it at the end of a line.
}

func splitWords(characters []character) []word {
	var words []word
	start, startsLine := 0, true
	endRun := func(end int) {
		for _, letters := range splitAtGaps(characters[start:end]) {
			if w := newWord(letters); w.text != "" {
				w.startsLine, startsLine = startsLine, false
				words = append(words, w)
			}
		}
	}
	for i, c := range characters {
		switch {
		case c.letter == breakHyphen:
			endRun(i + 1)
			start, startsLine = i+1, true
		case unicode.IsSpace(c.letter):
			endRun(i)
			start, startsLine = i+1, startsLine || c.letter == '\n'
		}
	}
	endRun(len(characters))
	return words
}

// splitAtGaps parts characters where a file leaves room for a space by its spacing of letters, which PDFium
// misses. If most of the letters stand apart, they are one word that is set wide.
func splitAtGaps(run []character) [][]character {
	const spaceWidth = 0.15 // This is in heights of the line.
	if len(run) == 0 {
		return nil
	}
	var words [][]character
	start := 0
	for i := 1; i < len(run); i++ {
		before, after := run[i-1], run[i]
		isSpace := after.left-before.right > spaceWidth*max(before.height(), after.height())
		if isSpace && !isUnspaced(before.letter) && !isUnspaced(after.letter) {
			words, start = append(words, run[start:i]), i
		}
	}
	if len(words) > 1 && len(words)*2 >= len(run) {
		return [][]character{run}
	}
	return append(words, run[start:])
}

func newWord(characters []character) word {
	first, last := characters[0], characters[len(characters)-1]
	w := word{
		box:        first.union(last.box),
		text:       spell(characters),
		pitch:      first.width(),
		hyphenated: last.letter == breakHyphen,
	}
	for _, c := range characters {
		if c.letter >= utf8.RuneSelf || !isSamePitch(c.width(), w.pitch) {
			w.pitch = 0
		}
	}
	return w
}

func isSamePitch(a, b float32) bool { return near(a, b, b/20) }

func near(a, b, tolerance float32) bool { return max(a-b, b-a) <= tolerance }

// accents maps the accents that TeX draws by themselves, before a letter, to those that combine with it.
var accents = map[rune]rune{
	'´': '\u0301', 'ˆ': '\u0302', '˜': '\u0303', '¯': '\u0304', '˘': '\u0306', '˙': '\u0307', '¨': '\u0308',
	'˚': '\u030A', '˝': '\u030B', 'ˇ': '\u030C', '¸': '\u0327',
}

// spell joins the characters that PDFium gives in two parts.
func spell(characters []character) string {
	var text strings.Builder
	for i := 0; i < len(characters); i++ {
		letter, next := characters[i].letter, rune(0)
		if i+1 < len(characters) {
			next = characters[i+1].letter
		}
		if letter >= utf8.RuneSelf {
			if whole, ok := combine(letter, next); ok {
				letter = whole
				i++
			}
		}
		text.WriteRune(letter)
	}
	return clean(text.String())
}

func combine(first, second rune) (rune, bool) {
	if utf16.IsSurrogate(first) {
		whole := utf16.DecodeRune(first, second)
		return whole, whole != unicode.ReplacementChar
	}
	accent, ok := accents[first]
	if !ok {
		return 0, false
	}
	if second == 'ı' {
		second = 'i'
	}
	composed := []rune(norm.NFC.String(string([]rune{second, accent})))
	return composed[0], len(composed) == 1
}

// clean removes the characters that a person would not see. Joiners stay, as some scripts are spelled with them.
func clean(text string) string {
	return strings.Map(func(r rune) rune {
		isFormat := r >= utf8.RuneSelf && unicode.In(r, unicode.Cf, unicode.Variation_Selector,
			unicode.Noncharacter_Code_Point)
		if unicode.IsControl(r) || isFormat && !unicode.Is(unicode.Join_Control, r) {
			return -1
		}
		return r
	}, text)
}
