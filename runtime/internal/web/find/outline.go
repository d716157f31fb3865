package find

import (
	"strings"
	"unicode/utf8"

	"github.com/skrun/skrun/runtime/internal/web/markdown"
)

// A line is a line of the text that is not blank, with its place in the text's structure.
type line struct {
	text, folded string
	afterBlank   bool
	kind         kind
	heading      int // This is the nearest heading at or above it, or -1.
	// In a table or a listing, first and last are its first and last lines. Elsewhere they are the line itself.
	first, last int
}

type kind uint8

const (
	sentence kind = iota
	// A label is a short line that is no sentence, such as a term, a signature, a name or a price.
	label
	item // It is a label in a list.
	heading
	row
	code
)

func outline(text string) []line {
	var lines []line
	nearest, listing, afterBlank := -1, -1, false
	for l := range markdown.Lines(text) {
		if strings.Trim(l.Text, " \t>") == "" {
			afterBlank = true
			continue
		}
		i, folded := len(lines), fold(l.Text)
		next := line{text: l.Text, folded: folded, afterBlank: afterBlank, kind: kindOf(l, folded), first: i}
		if next.kind == heading {
			nearest = i
		}
		continuesTable := next.kind == row && i > 0 && lines[i-1].kind == row && !afterBlank
		if continuesTable || next.kind == code && l.Listing == listing {
			next.first = lines[i-1].first
		}
		next.heading, listing, afterBlank = nearest, l.Listing, false
		lines = append(lines, next)
	}
	for i := len(lines) - 1; i >= 0; i-- {
		lines[i].last = i
		if i+1 < len(lines) && lines[i+1].first == lines[i].first {
			lines[i].last = lines[i+1].last
		}
	}
	return lines
}

func kindOf(l markdown.Line, folded string) kind {
	const maxLabelBytes = 300
	bare := strings.Trim(folded, " \t>\"')”")
	end, _ := utf8.DecodeLastRuneInString(bare)
	level, _ := l.Heading()
	switch {
	case l.Listing >= 0:
		return code
	case level > 0:
		return heading
	case strings.HasPrefix(bare, "|") || strings.Contains(bare, " | ") && !strings.Contains(bare, "("):
		return row
	case len(bare) > maxLabelBytes || strings.ContainsRune(".!。", end) && !strings.HasSuffix(bare, ".."):
		return sentence
	case strings.HasPrefix(bare, "- "):
		return item
	}
	return label
}

// introduces reports whether a line is of little use without what follows it.
func (l *line) introduces() bool {
	return l.kind == heading || l.kind == label || strings.HasSuffix(l.folded, ":") || strings.HasSuffix(l.folded, "?")
}

func (l *line) indent() int { return len(l.text) - len(strings.TrimLeft(l.text, " \t>")) }
