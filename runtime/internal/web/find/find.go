// Package find picks the passages of a text that have a query's words.
package find

import (
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	maxLineBytes = 1200 // a longer line is given only around its matches
	windowBytes  = 240  // how much is given on each side of those, and after a heading or a label
	labelBytes   = 60   // a shorter line that is no sentence needs its neighbours
	maxCodeLines = 40   // a longer listing is not given whole
	maxWords     = 16
	gap          = "\n\n…\n\n"
)

// Passages returns the lines of Markdown or plain text that have all the words of a query, in
// any case, or failing that the lines that have the most. Each comes with what it needs to be
// understood: its heading, its table's header, the rest of its listing.
func Passages(text, query string) (passages string, complete bool) {
	words := strings.Fields(fold(strings.Trim(query, `"“”`)))
	words = words[:min(len(words), maxWords)]
	lines := outline(text)
	most := 1
	for i := range lines {
		visible := fold(withoutAddresses(lines[i].text))
		for _, word := range words {
			if strings.Contains(visible, word) {
				lines[i].matches++
			}
		}
		most = max(most, lines[i].matches)
	}
	for i := range lines {
		if lines[i].matches == most {
			pick(lines, i)
		}
	}
	passages = join(lines, words)
	return passages, passages != "" && most == len(words)
}

type line struct {
	text    string
	heading int // the nearest heading above, or -1
	first   int // the first line of its table or listing, or -1
	last    int // on the first line of a listing: its last
	matches int
	picked  bool
}

func (l *line) isRow() bool {
	return strings.HasPrefix(strings.TrimLeft(l.text, " >"), "|") || strings.Contains(l.text, " | ")
}

func (l *line) isLabel() bool {
	return l.first < 0 && len(l.text) <= labelBytes &&
		!strings.HasSuffix(l.text, ".") && !strings.HasSuffix(l.text, "。")
}

func outline(text string) []line {
	var lines []line
	heading, first, fence := -1, -1, ""
	for text := range strings.SplitSeq(text, "\n") {
		i, l, bare := len(lines), line{text: text}, strings.TrimLeft(text, " >")
		ticks := bare[:len(bare)-len(strings.TrimLeft(bare, "`"))]
		switch {
		case fence != "":
			lines[first].last = i
			if len(ticks) >= len(fence) {
				fence = ""
			}
		case len(ticks) >= 3:
			fence, first = ticks, i
		case l.isRow():
			if first < 0 || lines[first].last > 0 {
				first = i
			}
		default:
			first = -1
			if strings.HasPrefix(text, "#") && strings.HasPrefix(strings.TrimLeft(text, "#"), " ") {
				heading = i
			}
		}
		l.heading, l.first = heading, first
		lines = append(lines, l)
	}
	return lines
}

func pick(lines []line, i int) {
	l := &lines[i]
	l.picked = true
	if l.heading >= 0 {
		lines[l.heading].picked = true
	}
	switch {
	case l.first >= 0:
		pickFrame(lines, i)
	case l.heading == i || l.isLabel() || strings.HasSuffix(l.text, "?"):
		for j := i - 1; j >= max(i-2, 0) && l.heading != i && lines[j].isLabel(); j-- {
			lines[j].picked = true
		}
		for j, room := i+1, windowBytes; j < len(lines) && room > 0 && lines[j].heading != j; j++ {
			lines[j].picked = true
			room -= len(lines[j].text) + 1
			if lines[j].first >= 0 {
				pickFrame(lines, j)
			}
		}
	}
}

// pickFrame picks what frames a line: the header of its table, or the fences of its listing.
// A short listing is picked whole.
func pickFrame(lines []line, i int) {
	first := lines[i].first
	last := lines[first].last
	if last == 0 && first+1 < len(lines) && strings.Contains(lines[first+1].text, "---") {
		last = first + 1
	}
	lines[first].picked, lines[max(last, first)].picked = true, true
	for j := first; j < last && last-first <= maxCodeLines; j++ {
		lines[j].picked = true
	}
}

func join(lines []line, words []string) string {
	var out strings.Builder
	last, skipped := -1, false
	for i, l := range lines {
		if blank := strings.TrimSpace(l.text) == ""; blank || !l.picked {
			skipped = skipped || !blank
			continue
		}
		switch {
		case last < 0:
		case skipped && l.first >= 0 && l.first == lines[last].first && lines[l.first].last == 0:
			out.WriteString("\n")
		case skipped:
			out.WriteString(gap)
		default:
			out.WriteString("\n\n"[:min(i-last, 2)])
		}
		out.WriteString(excerpt(l.text, words))
		last, skipped = i, false
	}
	return out.String()
}

// excerpt shortens a long line to the windows that have a word, with the window on each side.
func excerpt(text string, words []string) string {
	if len(text) <= maxLineBytes {
		return text
	}
	edges := []int{0}
	for at := windowBytes; at < len(text); at += windowBytes {
		at += strings.IndexByte(text[at:min(at+windowBytes/4, len(text))], ' ') + 1
		for at < len(text) && !utf8.RuneStart(text[at]) {
			at++
		}
		edges = append(edges, at)
	}
	edges = append(edges, len(text))
	edge := func(i int) int { return edges[min(max(i, 0), len(edges)-1)] }
	var out strings.Builder
	done := 0
	for i := range len(edges) - 1 {
		pair, next := fold(text[edge(i):edge(i+2)]), fold(text[edge(i+1):edge(i+2)])
		startsHere := func(word string) bool { return strings.Count(pair, word) > strings.Count(next, word) }
		if !slices.ContainsFunc(words, startsHere) {
			continue
		}
		if edge(i-1) > done {
			out.WriteString(" … ")
		}
		out.WriteString(text[max(edge(i-1), done):edge(i+2)])
		done = edge(i + 2)
	}
	if done == 0 {
		done = edge(2)
		out.WriteString(text[:done])
	}
	if done < len(text) {
		out.WriteString(" …")
	}
	return strings.TrimPrefix(out.String(), " ")
}

func fold(text string) string { return strings.ToLower(norm.NFC.String(text)) }

// withoutAddresses drops the targets of Markdown links, which a visitor does not see.
func withoutAddresses(text string) string {
	if !strings.Contains(text, "](http") {
		return text
	}
	var kept strings.Builder
	for text != "" {
		before, address, _ := strings.Cut(text, "](http")
		kept.WriteString(before)
		_, text, _ = strings.Cut(address, ")")
	}
	return kept.String()
}
