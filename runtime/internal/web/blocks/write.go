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
}

// Write returns the blocks for which keep is true.
func (p *Page) Write(keep []bool, format Format) string {
	size := 0
	for i := range p.Blocks {
		if keep[i] {
			size += 8*int(p.Blocks[i].Words) + 64*int(p.Blocks[i].Links)
		}
	}
	w := writer{Page: p, Format: format, out: make([]byte, 0, size)}
	var last *Block
	for i := range p.Blocks {
		b := &p.Blocks[i]
		if !keep[i] {
			continue
		}
		if last != nil {
			w.put("\n")
			if !b.IsItem() || last.indent == 0 {
				w.put("\n")
			}
		}
		w.block(b)
		last = b
	}
	return string(w.out)
}

type writer struct {
	*Page
	Format
	out     []byte
	newline string // starts another line of the current block
	inCell  bool
	// The last link resolved. A link that wraps many blocks is written on the first only.
	lastLink int32
	resolved int // bytes of addresses so far
}

func (w *writer) put(s string) { w.out = append(w.out, s...) }

func (w *writer) block(b *Block) {
	margin := ""
	if !w.Plain {
		margin = strings.Repeat("> ", int(b.quotes))
	}
	w.put(margin)
	w.put(strings.Repeat(" ", max(int(b.indent)-len(b.marker), 0)))
	w.put(b.marker)
	w.newline = "\n" + margin + strings.Repeat(" ", int(b.indent))
	spans := w.spans[b.from:b.to]
	switch b.Kind {
	case Code:
		w.code(spans[0].text, b.language)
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
	for _, c := range append(slices.Concat(b.rows...), cell{from: b.to, to: b.to}) {
		if c.from > from {
			w.inline(w.spans[from:c.from], w.newline, 0)
			w.put("\n" + w.newline)
		}
		from = max(from, c.to)
	}
	rows := slices.DeleteFunc(w.spread(b.rows), func(row []cell) bool {
		return !slices.ContainsFunc(row, func(c cell) bool { return c.to > c.from })
	})
	columns := 0
	for _, row := range rows {
		columns = max(columns, len(row))
	}
	for i, row := range rows {
		if i > 0 {
			w.put(w.newline)
		}
		w.row(row)
		if i == 0 && !w.Plain {
			w.put(strings.Repeat(" |", columns-len(row)) + w.newline + "|" + strings.Repeat(" --- |", columns))
		}
	}
	w.out = bytes.TrimRight(w.out, " \n")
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
		shown = struck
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
		w.marked(spans, from, to, lineBreak, shown)
		if target != "" {
			w.put("](" + target + ")")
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
		if !standsAlone(spans, from, to) {
			marks &^= bold | italic
		}
		w.run(spans[from:to], marks)
		from = to
	}
}

// endsRun reports whether a span is kept apart from the one before it, even in the same style.
func (s *span) endsRun() bool { return s.gap == lineGap || s.gap != noGap && s.marks&startsRun != 0 }

// standsAlone reports whether spans[from:to] are whole words. Emphasis inside a word or a price would split it.
func standsAlone(spans []span, from, to int) bool {
	starts := from == 0 || spans[from].gap != noGap || strings.ContainsRune(`("“`, lastRune(spans[from-1].text))
	ends := to == len(spans) || spans[to].gap != noGap ||
		strings.ContainsRune(`.,:;!?)"”`, firstRune(spans[to].text)) && !startsWithDigit(spans[to].text[1:])
	return starts && ends
}

var delimiters = [...]struct {
	mark mark
	text string
}{{bold, "**"}, {italic, "*"}, {struck, "~~"}}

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
		w.escape(start, marks&monospace != 0, spans[0].link != 0)
	}
	for _, d := range slices.Backward(delimiters[:]) {
		if marks&d.mark != 0 {
			w.put(d.text)
		}
	}
}
