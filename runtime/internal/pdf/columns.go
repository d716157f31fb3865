package pdf

import (
	"slices"
	"unicode"
)

// separateColumns finds columns of prose that the file draws in turns, and puts each one's lines together.
func separateColumns(lines []line) {
	const maxEdges = 8
	edges := columnEdges(lines)
	for _, edge := range edges[:min(len(edges), maxEdges)] {
		for _, band := range bands(lines, edge) {
			var left, right []line
			returns := 0 // This counts how often the file goes back from the right side to the left.
			for n, i := range band {
				if lines[i].left >= edge {
					right = append(right, lines[i])
					continue
				}
				left = append(left, lines[i])
				if n > 0 && lines[band[n-1]].left >= edge {
					returns++
				}
			}
			if returns < minColumnRows-1 || !areColumns(left, right) {
				continue
			}
			sortByPosition(right)
			if !slices.ContainsFunc(left, func(l line) bool { return l.inColumn }) {
				sortByPosition(left)
			}
			for n, l := range slices.Concat(left, right) {
				l.inColumn = true
				lines[band[n]] = l
			}
		}
	}
}

// minColumnRows is the fewest rows that show two columns.
const minColumnRows = 3

// columnEdges returns, from the left, the places just before which several lines of prose start.
func columnEdges(lines []line) []float32 {
	const tolerance = 2
	var starts, edges []float32
	for _, l := range lines {
		if l.isProse() {
			starts = append(starts, l.left)
		}
	}
	slices.Sort(starts)
	for len(starts) > 0 {
		aligned, _ := slices.BinarySearch(starts, starts[0]+tolerance)
		if aligned >= minColumnRows {
			edges = append(edges, starts[0]-tolerance)
		}
		starts = starts[max(aligned, 1):]
	}
	return edges
}

// bands returns the indexes of the lines in each stretch of the page where no line crosses an edge.
func bands(lines []line, edge float32) [][]int {
	crosses := func(l line) bool { return l.left < edge && edge < l.right }
	var crossings []float32
	for _, l := range lines {
		if crosses(l) {
			crossings = append(crossings, l.middle())
		}
	}
	slices.Sort(crossings)
	found := make([][]int, len(crossings)+1)
	for i, l := range lines {
		if !crosses(l) {
			band, _ := slices.BinarySearch(crossings, l.middle())
			found[band] = append(found[band], i)
		}
	}
	return found
}

// isProse reports whether a line could be one of a paragraph.
func (l line) isProse() bool {
	const minWords, minWidth = 3, 6 // The width is in heights of the line.
	first := l.firstLetter()
	return unicode.IsLetter(first) && (len(l.words) >= minWords || isUnspaced(first)) && l.width() > minWidth*l.height()
}

// areColumns tells columns from the two sides of a table: their lines are prose, and mostly of one width.
func areColumns(left, right []line) bool {
	leftWidth, rightWidth := columnWidth(left), columnWidth(right)
	return min(leftWidth, rightWidth) > max(leftWidth, rightWidth)*0.6
}

// columnWidth returns the width that most of the lines nearly fill with prose, or 0.
func columnWidth(lines []line) float32 {
	if len(lines) < minColumnRows {
		return 0
	}
	widths := make([]float32, len(lines))
	for i, l := range lines {
		widths[i] = l.width()
	}
	slices.Sort(widths)
	width, full := widths[len(widths)*3/4], 0
	for _, l := range lines {
		if l.isProse() && l.width() > width*0.75 {
			full++
		}
	}
	if full*3 < len(lines)*2 {
		return 0
	}
	return width
}
