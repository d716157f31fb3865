package blocks

import (
	"cmp"
	"slices"
	"strconv"

	"golang.org/x/net/html/atom"

	"github.com/skrun/skrun/runtime/internal/web/dom"
)

// maxCellSpan is the most columns or rows that one cell covers.
const maxCellSpan = 100

// A grid is the table of data that is being read.
type grid struct {
	node, row, cell int32 // the elements of the table, and of the open row and cell or 0
	cells           []cell
}

// tableTag returns an element's tag, or the tag of the table part that its role names.
func (r *walker) tableTag(i int32) atom.Atom {
	switch r.Doc.Attr(i, "role") {
	case "table", "grid":
		return atom.Table
	case "row":
		return atom.Tr
	case "cell", "gridcell":
		return atom.Td
	case "columnheader", "rowheader":
		return atom.Th
	}
	return r.Doc.Nodes[i].Tag
}

func isCell(tag atom.Atom) bool { return tag == atom.Td || tag == atom.Th }

// dataCells returns the number of cells in a table of facts, and 0 for a table that lays out a page.
// It stops at a nested table, so no node is scanned twice.
func (r *walker) dataCells(table int32) int {
	const maxPlainCellBytes = 800
	nodes := r.Doc.Nodes
	rows, cells, headers, cellBytes, longest := 0, 0, 0, 0, 0
	for i := table + 1; i < nodes[table].End; i++ {
		if nodes[i].Is(dom.Text) {
			cellBytes += len(nodes[i].Data)
			longest = max(longest, cellBytes)
			continue
		}
		switch tag := r.tableTag(i); tag {
		case atom.Table:
			return 0
		case atom.Pre:
			if headers == 0 {
				return 0
			}
		case atom.Tr:
			rows++
		case atom.Th, atom.Td:
			cells, cellBytes = cells+1, 0
			if tag == atom.Th {
				headers++
			}
		}
	}
	looksLikeData := headers > 0 || longest <= maxPlainCellBytes && rows > 1
	if cells <= rows || rows == 0 || !looksLikeData || r.Doc.Attr(table, "role") == "presentation" {
		return 0
	}
	return cells
}

func (r *walker) enterTable(i int32) {
	t := r.table
	switch tag := r.tableTag(i); {
	case t == nil:
		if tag != atom.Table {
			return
		}
		if cells := r.dataCells(i); cells > 0 {
			r.breakBlock()
			r.table = &grid{node: i, cells: make([]cell, 0, cells)}
		}
	case t.cell != 0:
	case tag == atom.Tr:
		t.row = i
	case isCell(tag) && t.row != 0:
		t.cell = i
		r.widenGap(lineGap)
		columns, rows := r.spanOf(i, "colspan"), r.spanOf(i, "rowspan")
		t.cells = append(t.cells, cell{from: int32(len(r.spans)), row: t.row, columns: columns, rows: rows})
	}
}

func (r *walker) spanOf(cell int32, key string) int16 {
	n, _ := strconv.Atoi(cmp.Or(r.Doc.Attr(cell, key), "1"))
	return int16(min(max(n, 1), maxCellSpan))
}

func (r *walker) leaveTable(i int32) {
	switch t := r.table; {
	case t == nil:
	case i == t.cell:
		t.cell = 0
		t.lastCell().to = int32(len(r.spans))
		r.widenGap(lineGap)
	case i == t.node:
		r.table = nil
		r.open.Kind, r.open.Level, r.open.Node, r.open.cells = Table, 0, i, t.cells
		r.open.end = r.Doc.Nodes[i].End
		r.breakBlock()
	}
}

func (t *grid) lastCell() *cell { return &t.cells[len(t.cells)-1] }

// rowsOf cuts a table's cells into rows, with one entry for each column.
func (p *Page) rowsOf(cells []cell) [][]cell {
	endsRow := func(i int) bool { return i+1 == len(cells) || cells[i+1].row != cells[i].row }
	count := 0
	for i := range cells {
		if endsRow(i) {
			count++
		}
	}
	rows, start := make([][]cell, 0, count), 0
	for i := range cells {
		if endsRow(i) {
			rows, start = append(rows, cells[start:i+1]), i+1
		}
	}
	if slices.ContainsFunc(cells, func(c cell) bool { return c.columns > 1 || c.rows > 1 }) {
		return p.spread(rows)
	}
	return rows
}

// inOneCell reports whether the last span and the next are not in different cells.
func (r *walker) inOneCell() bool {
	return r.table == nil || r.table.cell != 0 && int(r.table.lastCell().from) < len(r.spans)
}

// spread returns rows with one entry for each column. A short cell is repeated in every place
// that it spans, so that each row can be read alone. The result is at most a few times the
// table's own size.
func (p *Page) spread(rows [][]cell) [][]cell {
	spare := 4 * maxCellSpan // how many more cells may be added
	var above []cell         // by column: the cells of earlier rows, with how many more rows they cover
	spread := make([][]cell, 0, len(rows))
	for _, row := range rows {
		spare += 8 * len(row)
		line := make([]cell, 0, len(row))
		carry := func() {
			for c := len(line); c < len(above) && above[c].rows > 1 && spare > 0; c++ {
				above[c].rows--
				line, spare = append(line, p.repeatable(above[c])), spare-1
			}
		}
		for _, c := range row {
			carry()
			for copies := c.columns; copies > 0 && (spare > 0 || copies == c.columns); copies-- {
				if len(above) == len(line) {
					above = append(above, cell{})
				}
				above[len(line)] = c
				line, spare = append(line, c), spare-1
				c = p.repeatable(c)
				if len(row) == 1 && len(line) == 1 {
					c.to = c.from // a heading across the table
				}
			}
		}
		carry()
		for spare > 0 && spansDown(above[len(line):]) {
			line, spare = append(line, cell{}), spare-1 // the row is short, and a cell from above lies past its end
			carry()
		}
		spread = append(spread, line)
	}
	return spread
}

// spansDown reports whether one of the first cells covers another row.
func spansDown(cells []cell) bool {
	return slices.ContainsFunc(cells[:min(len(cells), maxCellSpan)], func(c cell) bool { return c.rows > 1 })
}

// repeatable returns a cell for another place that it spans: the same if it is short, else empty.
func (p *Page) repeatable(c cell) cell {
	const maxSpans, maxBytes = 4, 80
	size := 0
	for _, s := range p.spans[c.from:min(c.to, c.from+maxSpans)] {
		size += len(s.text)
	}
	if c.to-c.from > maxSpans || size > maxBytes {
		c.to = c.from
	}
	return c
}
