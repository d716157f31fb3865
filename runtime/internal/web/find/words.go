package find

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/unicode/norm"

	"github.com/skrun/skrun/runtime/internal/web/markdown"
)

const maxTerms = 24

// fold returns text as it is compared: in lower case, with no Markdown marks and no accents.
func fold(text string) string {
	text = strings.ToLower(norm.NFKD.String(markdown.Unmarked(text)))
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return text
	}
	return norm.NFC.String(plainLetters.Replace(strings.Map(withoutAccent, text)))
}

// withoutAccent drops the accents of Latin, Greek and Cyrillic, and the vowel points of Hebrew and Arabic.
// The marks of other scripts make other letters.
func withoutAccent(r rune) rune {
	if r < 0x700 && unicode.Is(unicode.Mn, r) {
		return -1
	}
	return r
}

// plainLetters respells the characters that Unicode does not take apart.
var plainLetters = strings.NewReplacer("đ", "d", "ð", "d", "ø", "o", "ł", "l", "ı", "i", "ß", "ss", "æ", "ae",
	"œ", "oe", "ς", "σ", "’", "'", "‘", "'", "‐", "-", "–", "-", "−", "-")

// smallWords say little of what a question is about, however rare they are in a page.
const smallWords = " a about an and any are as at be by can could did do does for from get has have how i if in is " +
	"it its many me much my of on or should that the there this to was we were what what's when where which who why " +
	"will with you your das der die ein eine ist sind und wann welche wer wie wo comment de des du est et la le les " +
	"quel quelle que qui un une como cual cuanto el es los las una "

// A term is a word of a query.
type term struct {
	word string
	stem string // It is the start that the word shares with its other forms.
}

func newTerm(word string) term {
	const minStemBytes = 4
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	stem := env.Current()
	for !strings.HasPrefix(word, stem) {
		stem = stem[:len(stem)-1]
	}
	if len(stem) < minStemBytes || !utf8.ValidString(stem) {
		stem = word
	}
	return term{word, stem}
}

// termsOf returns the terms of a folded query. A word that the text lacks is looked for by its parts.
func termsOf(query string, inText func(term) bool) (terms []term) {
	var words, small []string
	for word := range strings.FieldsSeq(query) {
		word = strings.TrimSuffix(strings.Trim(word, `"'“”«».,;:!?¿¡()[]{}。、`), "'s")
		switch {
		case word == "":
		case strings.Contains(smallWords, " "+word+" "):
			small = append(small, word)
		case inText(newTerm(word)):
			words = append(words, word)
		default:
			words = append(words, partsOf(word)...)
		}
	}
	if len(words) == 0 {
		words = small
	}
	for _, word := range words {
		if t := newTerm(word); !slices.Contains(terms, t) && len(terms) < maxTerms {
			terms = append(terms, t)
		}
	}
	return terms
}

// partsOf splits a name such as "os.path" at its marks, and text without spaces into pairs of characters.
func partsOf(word string) (parts []string) {
	for part := range strings.FieldsFuncSeq(word, func(r rune) bool { return !isWordCharacter(r) }) {
		characters := []rune(part)
		if len(characters) <= 2 || !slices.ContainsFunc(characters, isUnspaced) {
			parts = append(parts, part)
			continue
		}
		for i := range len(characters) - 1 {
			parts = append(parts, string(characters[i:i+2]))
		}
	}
	if len(parts) == 0 || strings.ContainsFunc(word, unicode.IsDigit) && len(parts) > 1 && !isUnspaced([]rune(word)[0]) {
		return []string{word} // The parts of a number or a version mean nothing alone.
	}
	return parts
}

func isWordCharacter(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

// isUnspaced reports whether a character is of a script that has no spaces between its words.
func isUnspaced(r rune) bool {
	return r >= 0xE00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Hangul)
}

// joins reports whether two characters that meet are in one word.
func joins(a, b rune) bool {
	return isWordCharacter(a) && isWordCharacter(b) && !isUnspaced(a) && !isUnspaced(b)
}

// match says how well folded text has a term: 1 for the word itself, less for another form or a part of a
// longer word, and 0 if it lacks it.
func (t term) match(text string) (quality float64) {
	const otherForm, insideWord, minPartBytes = 0.8, 0.4, 3
	first, _ := utf8.DecodeRuneInString(t.word)
	last, _ := utf8.DecodeLastRuneInString(t.word)
	for at := 0; quality < 1; at++ {
		found := strings.Index(text[at:], t.stem)
		if found < 0 {
			break
		}
		at += found
		rest, hasWord := strings.CutPrefix(text[at:], t.word)
		before, _ := utf8.DecodeLastRuneInString(text[:at])
		after, _ := utf8.DecodeRuneInString(rest)
		switch starts := !joins(before, first); {
		case starts && hasWord && !joins(last, after):
			quality = 1
		case len(t.word) < minPartBytes:
		case starts:
			quality = max(quality, otherForm)
		case hasWord:
			quality = max(quality, insideWord)
		}
	}
	return quality
}
