package pdf

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A line is words that follow one another in one row.
type line struct {
	box
	words []word
	// inColumn is set once separateColumns has put the line in its place.
	inColumn bool
}

// A gap of more than wideGap times the height of the text parts two columns, or two cells of a table.
const wideGap = 1.0

func isWideGap(before, after box) bool {
	return after.left-before.right > wideGap*max(before.height(), after.height())
}

// splitLines makes lines of words, and also ends a line at each wide gap.
func splitLines(words []word) []line {
	var lines []line
	start := 0
	for i, w := range words {
		if i == 0 || w.startsLine || isWideGap(words[i-1].box, w.box) || !words[i-1].sharesRow(w.box) {
			start = i
			lines = append(lines, line{box: w.box})
		}
		last := &lines[len(lines)-1]
		last.box, last.words = last.union(w.box), words[start:i+1:i+1]
	}
	return lines
}

// joinRows joins each line to the one before it, if it goes on in the same row.
func joinRows(lines []line) []line {
	var rows []line
	for _, l := range lines {
		if len(rows) > 0 {
			last := &rows[len(rows)-1]
			end := last.lastWord()
			isLevel := end.sharesRow(l.box) && max(end.height(), l.height()) < 4*min(end.height(), l.height())
			if isLevel && l.left >= end.left && !end.hyphenated {
				last.box, last.words = last.union(l.box), append(last.words, l.words...)
				continue
			}
		}
		rows = append(rows, l)
	}
	return rows
}

func (l line) lastWord() word { return l.words[len(l.words)-1] }

func (l line) firstLetter() rune {
	letter, _ := utf8.DecodeRuneInString(l.words[0].text)
	return letter
}

func (l line) lastLetter() rune {
	letter, _ := utf8.DecodeLastRuneInString(l.lastWord().text)
	return letter
}

// isFixedPitch reports whether the line is set as program code is.
func (l line) isFixedPitch() bool {
	pitch := l.words[0].pitch
	return pitch > 0 && !slices.ContainsFunc(l.words, func(w word) bool { return !isSamePitch(w.pitch, pitch) })
}

func (l line) hasCells() bool {
	for i := 1; i < len(l.words); i++ {
		if isWideGap(l.words[i-1].box, l.words[i].box) {
			return true
		}
	}
	return false
}

// isUnspaced reports whether a letter is of a script that has no spaces between words.
func isUnspaced(letter rune) bool {
	return unicode.In(letter, unicode.Han, unicode.Hiragana, unicode.Katakana) || strings.ContainsRune("、。，ー", letter)
}

// write gives the words, with a tab for each wide gap.
func (l line) write(text *strings.Builder) {
	for i, w := range l.words {
		switch {
		case i == 0:
		case isWideGap(l.words[i-1].box, w.box):
			text.WriteByte('\t')
		default:
			text.WriteByte(' ')
		}
		text.WriteString(w.text)
	}
}
