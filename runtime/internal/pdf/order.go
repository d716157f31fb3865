package pdf

import (
	"cmp"
	"slices"
)

// Most files draw their text in reading order, which shows more than its positions do: which lines are one cell
// of a table, say. So that order is kept, except where the positions clearly contradict it.

// maxOrderedLines bounds the quadratic work of ordering a page. One with more keeps the order of its file.
const maxOrderedLines = 2000

// A flow is lines that the file draws one below another, with nothing else among them.
type flow struct {
	box
	lines []line
}

// layOut returns the text of a page. In a filled form, the values are drawn last and are put beside their labels.
func layOut(characters []character, isFilledForm bool) string {
	turnUpright(characters)
	lines := splitLines(splitWords(characters))
	if len(lines) > maxOrderedLines {
		return write([]flow{{lines: joinRows(lines)}})
	}
	if isFilledForm {
		sortByPosition(lines)
	}
	separateColumns(lines)
	return write(sortFlows(makeFlows(joinRows(lines))))
}

// sortByPosition orders lines by row, and within a row from the left.
func sortByPosition(lines []line) {
	slices.SortStableFunc(lines, func(a, b line) int { return cmp.Compare(a.middle(), b.middle()) })
	for len(lines) > 0 {
		row := 1
		for row < len(lines) && lines[row].sharesRow(lines[0].box) {
			row++
		}
		slices.SortStableFunc(lines[:row], func(a, b line) int { return cmp.Compare(a.left, b.left) })
		lines = lines[row:]
	}
}

func makeFlows(lines []line) []flow {
	var flows []flow
	start := 0
	for i, l := range lines {
		if i > 0 {
			last := &flows[len(flows)-1]
			grown := last.union(l.box)
			isInside := func(other line) bool {
				return other.sharesColumn(grown) && grown.top < other.middle() && other.middle() < grown.bottom
			}
			if l.middle() > lines[i-1].middle() && l.sharesColumn(last.box) &&
				!slices.ContainsFunc(lines[:start], isInside) && !slices.ContainsFunc(lines[i+1:], isInside) {
				last.box, last.lines = grown, lines[start:i+1]
				continue
			}
		}
		start = i
		flows = append(flows, flow{box: l.box, lines: lines[i : i+1]})
	}
	return flows
}

// precedes reports whether a flow is plainly read before another: it is right above it, or level and to its left.
func (f flow) precedes(other flow) bool {
	if f.sharesColumn(other.box) {
		return f.lines[len(f.lines)-1].middle() < other.top && f.bottom < other.lines[0].middle()
	}
	return f.left < other.left && f.sharesRow(other.box)
}

// sortFlows moves before each flow those that precede it.
func sortFlows(flows []flow) []flow {
	sorted := make([]flow, 0, len(flows))
	seen := make([]bool, len(flows))
	var place func(i int)
	place = func(i int) {
		seen[i] = true
		for j := range flows {
			if !seen[j] && flows[j].precedes(flows[i]) {
				place(j)
			}
		}
		sorted = append(sorted, flows[i])
	}
	for i := range flows {
		if !seen[i] {
			place(i)
		}
	}
	return sorted
}
