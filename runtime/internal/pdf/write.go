package pdf

import (
	"slices"
	"strings"
	"unicode"
)

// write gives each paragraph on one line, and keeps the line ends of lists, tables and listings.
func write(flows []flow) string {
	var text strings.Builder
	var previous line
	for _, f := range flows {
		for i, l := range f.lines {
			separator := ""
			if text.Len() > 0 {
				separator = f.separator(previous, l, i == 0)
			}
			text.WriteString(separator)
			if text.Len() == 0 || strings.HasSuffix(separator, "\n") {
				text.WriteString(f.indent(i))
			}
			l.write(&text)
			previous = l
		}
	}
	if text.Len() > 0 && previous.lastWord().hyphenated {
		text.WriteByte('-')
	}
	return text.String()
}

// separator returns what stands between a line and the next, which is of this flow.
func (f flow) separator(previous, next line, isFirst bool) string {
	isBelowGap := next.top-previous.bottom > min(next.height(), previous.height())*0.6
	hyphenated := previous.lastWord().hyphenated
	switch {
	case hyphenated && isBelowGap && !unicode.IsLower(next.firstLetter()):
		return "-\n\n" // The word goes on after a footer or a figure.
	case hyphenated:
		return hyphenBetween(previous, next)
	case isBelowGap, next.bottom < previous.top:
		return "\n\n"
	case !isFirst && f.wraps(previous, next):
		return spaceBetween(previous, next)
	}
	return "\n"
}

// hyphenBetween drops the hyphen of a word that was only broken. It stays in code, in an address, in a word that
// has others, and before a capital or a digit.
func hyphenBetween(previous, next line) string {
	isCapitals := unicode.IsUpper(previous.lastLetter()) && unicode.IsUpper(next.firstLetter())
	isCode := previous.isFixedPitch() || strings.ContainsAny(previous.lastWord().text, "/-")
	if (unicode.IsLower(next.firstLetter()) || isCapitals) && !isCode {
		return ""
	}
	return "-"
}

func spaceBetween(previous, next line) string {
	if isUnspaced(previous.lastLetter()) && isUnspaced(next.firstLetter()) {
		return ""
	}
	return " "
}

// wraps reports whether a line ended only because the next word had no room in it.
func (f flow) wraps(previous, next line) bool {
	const minWidth = 10 // This is in heights of the line.
	size := previous.lastWord().height()
	isFull := previous.right+size+next.words[0].width() > f.right && previous.width() > minWidth*size
	first := next.firstLetter()
	goesOn := unicode.IsLower(first) || isUnspaced(first) ||
		unicode.IsLetter(first) && (unicode.IsLetter(previous.lastLetter()) || previous.lastLetter() == ',')
	return isFull && goesOn && f.width() > 0 && near(next.words[0].height(), size, size/4) &&
		!previous.hasCells() && !next.hasCells() && !previous.isFixedPitch() && !next.isFixedPitch()
}

// indent returns the spaces before a line: those of a listing, or one that keeps it from being a Markdown heading.
func (f flow) indent(i int) string {
	const maxSpaces = 80
	spaces := 0
	if l := f.lines[i]; l.isFixedPitch() && f.width() > 0 {
		spaces = int(min((l.left-f.listingMargin(i))/l.words[0].pitch+0.5, maxSpaces))
	}
	if f.lines[i].firstLetter() == '#' {
		spaces = max(spaces, 1)
	}
	return strings.Repeat(" ", max(spaces, 0))
}

// listingMargin returns the left edge of the lines of fixed pitch that lead up to one.
func (f flow) listingMargin(i int) float32 {
	margin := f.lines[i].left
	for _, l := range slices.Backward(f.lines[:i]) {
		if !l.isFixedPitch() {
			break
		}
		margin = min(margin, l.left)
	}
	return margin
}
