package blocks

import (
	"bytes"
	"net/url"
	"slices"
	"strings"
)

// A Format is how blocks are written.
type Format struct {
	// Plain leaves out links, emphasis, and the marks of headings and code. Bullets, the bars
	// between cells and the ~~ around struck text stay, since they carry facts.
	Plain bool
	// Base is what links are resolved against. If it is nil, relative links are left out.
	Base *url.URL
	// RepeatLinks writes an address at every link to it. Otherwise only the first has it.
	RepeatLinks bool
}

// Write returns the blocks for which keep is true.
func (p *Page) Write(keep []bool, format Format) string {
	w := p.newWriter(keep, format)
	w.writeBlocks(keep)
	return string(w.out)
}

// WriteWithAnchors is Write, and also returns the byte offset of the line on which each id starts.
func (p *Page) WriteWithAnchors(keep []bool, format Format) (string, map[string]int) {
	w := p.newWriter(keep, format)
	w.notesPlaces = true
	w.writeBlocks(keep)
	return string(w.out), p.anchors(w.places)
}

func (p *Page) newWriter(keep []bool, format Format) *writer {
	size, links := 0, 0
	for i := range p.Blocks {
		if b := &p.Blocks[i]; keep[i] {
			for _, s := range p.spans[b.from:b.to] {
				size += len(s.text) + 4
			}
			links += int(b.Links)
		}
	}
	w := &writer{Page: p, Format: format, out: make([]byte, 0, size+48*links), written: make(map[string]bool, links)}
	w.resolver = newResolver(format.Base)
	return w
}

func (w *writer) writeBlocks(keep []bool) {
	var last *Block
	for i := range w.Blocks {
		b := &w.Blocks[i]
		if !keep[i] {
			continue
		}
		if last != nil {
			w.put("\n")
			if !b.IsItem() || last.indent == 0 {
				w.put("\n")
			}
		}
		if w.notesPlaces {
			w.places = append(w.places, place{block: i, end: b.end, offset: len(w.out)})
		}
		w.block(b)
		last = b
	}
}

type writer struct {
	*Page
	Format
	resolver
	out     []byte
	newline string // starts another line of the current block
	inCell  bool
	inLink  bool
	// The last link resolved. A link that wraps many blocks is written on the first only.
	lastLink    int32
	written     map[string]bool // addresses
	codeEnd     int             // the offset at which the last code span ended
	places      []place
	notesPlaces bool
}

func (w *writer) put(s string) { w.out = append(w.out, s...) }

func (w *writer) block(b *Block) {
	firstLine := strings.Repeat(" ", max(int(b.indent)-len(b.marker), 0)) + b.marker
	margin := strings.Repeat(" ", int(b.indent))
	if !w.Plain && b.quotes > 0 {
		marks, at := strings.Repeat("> ", int(b.quotes)), b.quoteIndent
		firstLine, margin = firstLine[:at]+marks+firstLine[at:], margin[:at]+marks+margin[at:]
	}
	w.put(firstLine)
	w.newline = "\n" + margin
	spans := w.spans[b.from:b.to]
	switch b.Kind {
	case Code:
		start := len(w.out)
		w.code(spans[0].text, b.language)
		w.noteLines(b, start)
	case Table:
		w.table(b)
	case Heading:
		if !w.Plain {
			w.put("###### "[6-b.Level:])
		}
		w.inline(spans, " ", bold)
	default:
		w.inline(spans, w.newline, 0)
	}
}

func (w *writer) code(text, language string) {
	if !w.Plain {
		fence := strings.Repeat("`", max(3, longestBackticks(text)+1))
		text = fence + language + "\n" + text + "\n" + fence
	}
	w.put(strings.ReplaceAll(text, "\n", w.newline))
}

// noteLines makes a place of each named line of the listing that was just written from an offset on.
// An id near the top leads to the listing's start.
func (w *writer) noteLines(b *Block, offset int) {
	const nearTop = 500
	if !w.notesPlaces {
		return
	}
	nextLine := func() { offset += bytes.IndexByte(w.out[offset:], '\n') + 1 }
	if !w.Plain {
		nextLine() // The fence has a line of its own.
	}
	code, done := w.spans[b.from].text, 0
	for _, line := range w.namedLines[b.Node] {
		if line.offset < nearTop || line.offset >= len(code) {
			continue
		}
		for range strings.Count(code[done:line.offset], "\n") {
			nextLine()
		}
		done = line.offset
		w.splitPlace(line.node, offset)
	}
}

// splitPlace ends the last place at a node, and starts another there.
func (w *writer) splitPlace(node int32, offset int) {
	last := &w.places[len(w.places)-1]
	next := place{block: last.block, end: last.end, offset: offset}
	last.end = node
	w.places = append(w.places, next)
}

func longestBackticks(text string) int {
	longest := 0
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	return longest
}

func (w *writer) table(b *Block) {
	// Text that is in no cell, such as the caption, goes above the table.
	from := b.from
	writeTextBefore := func(c cell) {
		if c.from > from {
			w.inline(w.spans[from:c.from], w.newline, 0)
			w.put("\n" + w.newline)
		}
		from = max(from, c.to)
	}
	for _, c := range b.cells {
		writeTextBefore(c)
	}
	writeTextBefore(cell{from: b.to})
	rows := slices.DeleteFunc(w.rowsOf(b.cells), func(row []cell) bool {
		return !slices.ContainsFunc(row, func(c cell) bool { return c.to > c.from })
	})
	columns := 0
	for _, row := range rows {
		columns = max(columns, len(row))
	}
	for i, row := range rows {
		if i > 0 {
			w.put(w.newline)
			w.startRow(row, len(w.out)-len(w.newline)+1)
		}
		w.row(row)
		if i == 0 && !w.Plain {
			w.put(strings.Repeat(" |", columns-len(row)) + w.newline + "|" + strings.Repeat(" --- |", columns))
		}
	}
	w.out = bytes.TrimRight(w.out, " \n")
}

// startRow ends the last place where a row starts, so that an id in a long table leads to its row.
func (w *writer) startRow(row []cell, offset int) {
	if !w.notesPlaces {
		return
	}
	w.splitPlace(slices.MaxFunc(row, func(a, b cell) int { return int(a.row - b.row) }).row, offset)
}

func (w *writer) row(row []cell) {
	open, lineBreak, end := "| ", "<br>", " |"
	if w.Plain {
		open, lineBreak, end = "", " / ", ""
	}
	w.put(open)
	w.inCell = true
	for i, c := range row {
		if i > 0 {
			w.put(" | ")
		}
		w.inline(w.spans[c.from:c.to], lineBreak, 0)
	}
	w.inCell = false
	w.put(end)
}

// inline writes spans. Marks in implied are left out, as bold is in a heading.
func (w *writer) inline(spans []span, lineBreak string, implied mark) {
	shown := writtenMarks &^ implied
	if w.Plain {
		shown = struck | formula
	}
	for from := 0; from < len(spans); {
		link, to := spans[from].link, from+1
		for to < len(spans) && spans[to].link == link {
			to++
		}
		if from > 0 {
			w.gap(spans[from].gap, lineBreak)
		}
		target := w.target(link)
		if target != "" {
			if bytes.HasSuffix(w.out, []byte("!")) {
				w.put(" ") // or it would be an image
			}
			w.put("[")
		}
		w.inLink = target != ""
		w.marked(spans, from, to, lineBreak, shown)
		if target != "" {
			w.put("](")
			w.put(target)
			w.put(")")
		}
		from = to
	}
}

func (w *writer) gap(g gap, lineBreak string) {
	switch g {
	case lineGap:
		w.put(lineBreak)
	case spaceGap:
		w.put(" ")
	}
}

// marked writes spans[from:end], which are in one link or in none, as runs of one style.
func (w *writer) marked(spans []span, from, end int, lineBreak string, shown mark) {
	for start := from; from < end; {
		marks, to := spans[from].marks&shown, from+1
		for to < end && spans[to].marks&shown == marks && !spans[to].endsRun() {
			to++
		}
		if from > start {
			w.gap(spans[from].gap, lineBreak)
		}
		isSign := to == from+1 && !strings.ContainsFunc(spans[from].text, isAlphanumeric)
		if !standsAlone(spans, from, to) || isSign || spans[from].marks&verbatim != 0 {
			marks &^= bold | italic
		}
		w.run(spans[from:to], marks)
		from = to
	}
}

// endsRun reports whether a span is kept apart from the one before it, even in the same style.
func (s *span) endsRun() bool {
	return s.gap == lineGap || s.gap != noGap && s.marks&(startsRun|formula) != 0
}

// standsAlone reports whether spans[from:to] are whole words. Emphasis inside a word or a price would split it.
func standsAlone(spans []span, from, to int) bool {
	if spans[from].marks&monospace != 0 {
		return (from == 0 || spans[from].gap != noGap) && (to == len(spans) || spans[to].gap != noGap ||
			spans[to].marks&monospace == 0)
	}
	starts := from == 0 || spans[from].gap != noGap || strings.ContainsRune(`("“`, lastRune(spans[from-1].text))
	ends := to == len(spans) || spans[to].gap != noGap ||
		strings.ContainsRune(`.,:;!?)"”`, firstRune(spans[to].text)) && !startsWithDigit(spans[to].text[1:])
	return starts && ends
}

var delimiters = [...]struct {
	mark mark
	text string
}{{bold, "**"}, {italic, "*"}, {struck, "~~"}, {formula, "$"}}

func (w *writer) run(spans []span, marks mark) {
	for _, d := range delimiters {
		if marks&d.mark != 0 {
			w.put(d.text)
		}
	}
	start := len(w.out)
	for i, s := range spans {
		if i > 0 {
			w.gap(s.gap, " ")
		}
		w.out = appendClean(w.out, s.text, true)
	}
	if !w.Plain {
		w.escape(start, marks)
	}
	for _, d := range slices.Backward(delimiters[:]) {
		if marks&d.mark != 0 {
			w.put(d.text)
		}
	}
}
