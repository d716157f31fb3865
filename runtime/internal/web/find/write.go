package find

import (
	"slices"
	"strings"

	"github.com/skrun/skrun/runtime/internal/web/markdown"
)

const (
	maxLineBytes    = 1200 // A longer line is given only around its matches.
	windowBytes     = 240  // This much is given on each side of those.
	definitionBytes = 400  // About this much is given after a heading or a label.
	maxCodeLines    = 40   // A longer listing is not given whole.
	gap             = "\n\n…\n\n"
)

// A writer puts passages one after another, and gives no line twice but for headings, headers and fences.
type writer struct {
	lines   []line
	terms   []term
	written []bool
	last    int // This is the line that was written last, or -1.
	out     strings.Builder
}

// passage writes a line with what goes before and after it.
func (w *writer) passage(i int) {
	if w.written[i] {
		return
	}
	l := &w.lines[i]
	from, to := w.startOf(i), w.endOf(i)
	if l.heading >= 0 && l.heading < from && (w.last < 0 || w.lines[w.last].heading != l.heading) {
		w.line(l.heading)
	}
	for j := from; j <= to; j++ {
		switch each := &w.lines[j]; {
		case w.written[j] && each.kind != heading:
		case each.kind == code:
			j = w.listing(j, i)
		case each.kind == row:
			w.row(j)
		default:
			w.line(j)
		}
	}
}

// startOf returns the first line of a passage: the labels that stand before a line belong to it.
func (w *writer) startOf(i int) int {
	const maxLabels = 2
	l, from := &w.lines[i], i
	for l.kind != heading && from > max(i-maxLabels, 0) && w.lines[from-1].kind == label {
		from--
	}
	return from
}

// endOf returns the last line of a passage. A line that introduces something comes with that, up to the next term.
func (w *writer) endOf(i int) int {
	l := &w.lines[i]
	if l.kind == code || l.kind == row {
		return i
	}
	to, room, explained := i, definitionBytes, false
	for ; to+1 < len(w.lines) && room > 0; to++ {
		next := &w.lines[to+1]
		startsOwnSection := next.kind == heading && (l.kind != heading || to > i)
		isNextTerm := explained && l.kind == label && next.kind == label && !strings.HasSuffix(next.folded, ":")
		if startsOwnSection || isNextTerm || !l.introduces() && next.indent() <= l.indent() {
			break
		}
		explained = explained || next.kind == sentence
		if next.kind == label && !explained { // Several signatures may share one definition.
			room -= min(len(next.folded), definitionBytes/8)
		} else {
			room -= len(next.folded)
		}
	}
	return to
}

// row writes a row of a table, under the table's header unless that has just been given.
func (w *writer) row(i int) {
	first := w.lines[i].first
	if w.last < 0 || w.lines[w.last].first != first {
		w.line(first)
		if rule := first + 1; rule <= w.lines[i].last && strings.Trim(w.lines[rule].text, "|-: >") == "" {
			w.line(rule)
		}
	}
	if !w.written[i] {
		w.line(i)
	}
}

// listing writes the listing that line i is in, and returns its last line. Of a long one, it writes the fences,
// the lines around the hit, and the other lines that have a term.
func (w *writer) listing(i, hit int) int {
	const near = 4
	first, last := w.lines[i].first, w.lines[i].last
	centre := min(max(hit, first), last)
	for j := first; j <= last; j++ {
		isNear := j >= centre-near && j <= centre+near
		if last-first <= maxCodeLines || j == first || j == last || isNear || w.hasTerm(w.lines[j].folded) {
			w.line(j)
		}
		w.written[j] = true
	}
	return last
}

func (w *writer) hasTerm(folded string) bool {
	return slices.ContainsFunc(w.terms, func(t term) bool { return t.match(folded) > 0 })
}

func (w *writer) line(i int) {
	l := &w.lines[i]
	switch {
	case w.last < 0:
	case i == w.last+1 && l.afterBlank:
		w.out.WriteString("\n\n")
	case i == w.last+1 || l.kind == row && l.first == w.lines[w.last].first:
		w.out.WriteString("\n")
	default:
		w.out.WriteString(gap)
	}
	w.excerpt(l.text)
	w.written[i], w.last = true, i
}

// excerpt writes a line. Of a long one, it writes the windows that have a term, with the window on each side.
func (w *writer) excerpt(text string) {
	if len(text) <= maxLineBytes || len(markdown.Unmarked(text)) <= maxLineBytes {
		w.out.WriteString(text)
		return
	}
	edges := []int{0}
	for at := 0; at < len(text); {
		at = markdown.WindowEnd(text, at, windowBytes)
		edges = append(edges, at)
	}
	edge := func(i int) int { return edges[min(max(i, 0), len(edges)-1)] }
	done := 0
	for i := range len(edges) - 1 {
		// A term may lie across an edge, so it belongs to this window unless the next has it alone.
		pair, next := fold(text[edge(i):edge(i+2)]), fold(text[edge(i+1):edge(i+2)])
		startsHere := func(t term) bool { return strings.Count(pair, t.stem) > strings.Count(next, t.stem) }
		if !slices.ContainsFunc(w.terms, startsHere) {
			continue
		}
		if edge(i-1) > done {
			w.out.WriteString("… ")
		}
		w.out.WriteString(text[max(edge(i-1), done):edge(i+2)])
		done = edge(i + 2)
	}
	if done == 0 {
		done = edge(2)
		w.out.WriteString(text[:done])
	}
	if done < len(text) {
		w.out.WriteString("…")
	}
}
