// Package find picks the passages of a text that best answer a query.
package find

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/skrun/skrun/runtime/internal/web/markdown"
)

// Passages returns the lines of Markdown or plain text that have the words of a query, the best first. Each comes
// with what it needs to be understood: its heading, its definition, its table's header, the rest of its listing.
// Lines that are also in main, the page's main content, rank above the rest. Main may be empty.
// Complete reports whether a passage has every word that matters.
func Passages(text, main, query string) (passages string, complete bool) {
	lines, phrase := outline(text), fold(query)
	terms := termsOf(phrase, func(t term) bool {
		return slices.ContainsFunc(lines, func(l line) bool { return t.match(l.folded) > 0 })
	})
	hits := score(lines, terms, strings.Trim(phrase, ` "“”?`))
	if len(hits) == 0 {
		return "", false
	}
	demoteOutside(main, lines, hits)
	slices.SortStableFunc(hits, func(a, b hit) int { return cmp.Compare(b.score, a.score) })
	// A line that lacks a word is given only if it is nearly as good as the best.
	const nearly = 0.7
	w := writer{lines: lines, terms: terms, written: make([]bool, len(lines)), last: -1}
	for _, h := range hits {
		if h.complete || h.score >= nearly*hits[0].score {
			w.passage(h.line)
			complete = complete || h.complete
		}
	}
	return w.out.String(), complete
}

// A hit is a line that has a term.
type hit struct {
	line     int
	score    float64
	complete bool // It has every term, or its heading, its label or its table's header does.
}

// score weighs each line by the terms that it has. A term that few lines have weighs more.
func score(lines []line, terms []term, phrase string) (hits []hit) {
	const inContext, asPhrase, asSubject, inPassing = 0.6, 1.3, 1.25, 0.9
	weights := make([]float64, len(terms))
	qualities := make([][]float32, len(terms)) // They are by term, and then by line.
	for t := range terms {
		qualities[t] = make([]float32, len(lines))
		count := 0.0
		for i := range lines {
			qualities[t][i] = float32(terms[t].match(lines[i].folded))
			count += math.Ceil(float64(qualities[t][i]))
		}
		weights[t] = math.Log(1 + float64(len(lines))/max(count, 1))
	}
	for i := range lines {
		l, h, hasOwn := &lines[i], hit{line: i, complete: true}, false
		for t, quality := range qualities {
			around := max(quality[l.first], quality[labelOf(lines, i)])
			if l.heading >= 0 {
				around = max(around, quality[l.heading])
			}
			h.score += weights[t] * float64(max(quality[i], inContext*around))
			h.complete = h.complete && quality[i]+around > 0
			hasOwn = hasOwn || quality[i] > 0
		}
		if !hasOwn {
			continue
		}
		if strings.Contains(phrase, " ") && strings.Contains(l.folded, phrase) {
			h.score *= asPhrase
		}
		if l.isAbout(terms) {
			h.score *= asSubject
		} else if l.kind == code || l.kind == label && strings.Contains(l.folded, "(") {
			h.score *= inPassing // An example or a list of parameters only uses the word.
		}
		hits = append(hits, h)
	}
	return hits
}

// isAbout reports whether a term is in a heading, or is the name that a label or a row starts with.
func (l *line) isAbout(terms []term) bool {
	const maxNameBytes = 48
	name := l.folded
	switch l.kind {
	case heading:
	case label, row:
		name = strings.TrimLeft(name, "| ")
		name = name[:strings.IndexAny(name+"|", "(|")]
		if len(name) > maxNameBytes {
			return false
		}
	default:
		return false
	}
	return slices.ContainsFunc(terms, func(t term) bool { return t.match(name) == 1 })
}

// labelOf returns the label that stands just before a line, as a term does before its definition, or the line itself.
func labelOf(lines []line, i int) int {
	if first := lines[i].first; first > 0 && lines[first-1].kind == label {
		return first - 1
	}
	return i
}

// demoteOutside lowers the score of the lines that are not in the main content, or are only a link in a list.
func demoteOutside(main string, lines []line, hits []hit) {
	const outside = 0.55
	inMain := map[string]bool{}
	for i := 0; main != "" && i < len(hits); i++ {
		inMain[markdown.Unmarked(lines[hits[i].line].text)] = false
	}
	for l := range markdown.Lines(main) {
		text := markdown.Unmarked(l.Text)
		if _, isHit := inMain[text]; isHit {
			inMain[text] = true
		}
	}
	for i := range hits {
		l := &lines[hits[i].line]
		isMenuItem := l.kind == item && strings.HasPrefix(l.text[l.indent():], "- [") && strings.HasSuffix(l.text, ")")
		if isMenuItem || main != "" && !inMain[markdown.Unmarked(l.text)] {
			hits[i].score *= outside
		}
	}
}
