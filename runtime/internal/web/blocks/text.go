package blocks

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// isUnseen reports whether a character takes no room and changes no word: controls, direction
// overrides, and the tag characters and variation selectors in which a message can be spelled.
func isUnseen(r rune) bool {
	switch {
	case r < 0xA0:
		return (r < ' ' || r >= 0x7F) && !unicode.IsSpace(r)
	case r < 0x180E:
		return r == 0xAD || r == 0x34F
	case r < 0x2070:
		return r == 0x180E || r == 0x200B || r >= 0x202A && r <= 0x202E || r >= 0x2060
	}
	return r == 0xFEFF || r >= 0xFE00 && r < 0xFE0E || r >= 0xE0000 && r <= 0xE0FFF
}

// isJoiner reports whether a character is unseen, but shapes the letters or emoji beside it.
func isJoiner(r rune) bool { return r >= 0x200C && r <= 0x200F || r == 0xFE0E || r == 0xFE0F }

// isBlank reports whether a character leaves no ink. Icon fonts draw in the private use area.
func isBlank(r rune) bool {
	if r > ' ' && r < 0x7F {
		return false
	}
	return unicode.IsSpace(r) || isUnseen(r) || r >= 0x200C && r <= 0x200F || r >= 0xE000 && r <= 0xF8FF
}

// appendClean appends text without its unseen characters. If collapse is set, each run of white
// space becomes one space.
func appendClean(out []byte, text string, collapse bool) []byte {
	start, joiners := 0, 0
	for i := 0; i < len(text); {
		if c := text[i]; c > ' ' && c < 0x7F || c == ' ' && i > start && text[i-1] != ' ' {
			i, joiners = i+1, 0
			continue
		}
		out = append(out, text[start:i]...)
		r, size := utf8.DecodeRuneInString(text[i:])
		switch {
		case isUnseen(r):
		case isJoiner(r):
			joiners++
			if joiners <= 2 {
				out = utf8.AppendRune(out, r)
			}
		case collapse && r == '\n' && isWrap(text, i):
			size = len(text[i:]) - len(strings.TrimLeft(text[i:], " \t\n"))
		case collapse && unicode.IsSpace(r):
			if len(out) == 0 || out[len(out)-1] != ' ' {
				out = append(out, ' ')
			}
		case r == 0xA0:
			out = append(out, ' ')
		default:
			out, joiners = utf8.AppendRune(out, r), 0
		}
		i += size
		start = i
	}
	return append(out, text[start:]...)
}

// isWrap reports whether the newline at an offset only wraps the source of Chinese or Japanese text, and is no space.
func isWrap(text string, newline int) bool {
	isCJK := func(r rune) bool { return r > 0x3000 && isUnspaced(r) }
	return isCJK(lastRune(text[:newline])) && isCJK(firstRune(strings.TrimLeft(text[newline:], " \t\n")))
}

// Clean returns text on one line, without the characters that a visitor cannot see.
func Clean(text string) string {
	return string(appendClean(nil, strings.TrimFunc(text, isBlank), true))
}

// WithoutUnseen returns text without the characters that a visitor cannot see. It keeps lines and indents.
func WithoutUnseen(text string) string {
	return string(appendClean(make([]byte, 0, len(text)), text, false))
}

// countWords counts runs of letters and digits. Where a script has no spaces, two characters make a word.
func countWords(text string) int32 {
	halves, inWord := int32(0), false
	for _, r := range text {
		switch {
		case r < utf8.RuneSelf:
			isWord := r|0x20 >= 'a' && r|0x20 <= 'z' || r >= '0' && r <= '9'
			if isWord && !inWord {
				halves += 2
			}
			inWord = isWord
		case r >= 0x3040 && r < 0xA000 || r >= 0xE00 && r < 0xE80:
			halves, inWord = halves+1, false
		case !inWord && unicode.IsLetter(r):
			halves, inWord = halves+2, true
		}
	}
	return (halves + 1) / 2
}

func firstRune(s string) rune {
	r, _ := utf8.DecodeRuneInString(s)
	return r
}

func lastRune(s string) rune {
	r, _ := utf8.DecodeLastRuneInString(s)
	return r
}

func startsWithDigit(s string) bool { return unicode.IsDigit(firstRune(s)) }

// isLoneCurrencySign reports whether text is a currency sign and nothing else.
func isLoneCurrencySign(text string) bool {
	r, size := utf8.DecodeRuneInString(text)
	return size == len(text) && isCurrencySign(r)
}
