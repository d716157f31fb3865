// Package blocks cuts the visible text of a document into paragraphs, headings, code and tables,
// and writes any choice of them as Markdown or plain text.
package blocks

import (
	"github.com/skrun/skrun/runtime/internal/web/dom"
)

// A Page is a document's visible text, in reading order.
type Page struct {
	Doc    *dom.Document
	Blocks []Block
	// Words and Zones are by node: how many words are in it, and what it and its ancestors are for.
	Words []int32
	Zones []Zone

	spans      []span
	namedLines map[int32][]namedLine // by the element of their listing
	skip       dom.Flag              // the flags of the elements that were left out
}

// A Kind is what a block is.
type Kind uint8

// The kinds of block.
const (
	Paragraph Kind = iota
	Heading
	Code
	Table
)

// A Block is the unit that is kept or dropped.
type Block struct {
	Kind  Kind
	Level uint8 // of a heading
	Node  int32 // the innermost element that holds all of its text

	Words       int32
	LinkWords   int32 // in links
	BoldWords   int32 // in bold
	ItalicWords int32 // in italics
	ButtonWords int32 // in buttons and form labels
	Links       int32

	from, to int32 // spans
	end      int32 // one past its last node
	nesting
	marker   string // the bullet or number, on the first block of a list item
	language string
	cells    []cell // of a table, row after row
}

// nesting is how deep a block is in lists and quotations.
type nesting struct {
	indent, quotes uint8
	quoteIndent    uint8 // the part of indent that comes before the quotation marks
}

// A span is text in one style, with no white space at its ends unless it is in a code block.
type span struct {
	text  string
	link  int32 // the a element, or 0
	marks mark
	gap   gap // what comes before it
}

// A mark is a set of styles.
type mark uint16

const (
	bold mark = 1 << iota
	italic
	monospace
	struck
	button
	label     // stands for an icon
	startsRun // starts a code or struck element, and so a run of its own

	formula  // TeX
	verbatim // in a signature, where no space is guessed and nothing is stressed
	lowered  // the digits of a subscript

	writtenMarks = bold | italic | monospace | struck | formula
)

// A gap is what separates two spans. A wider gap has a greater value.
type gap uint8

const (
	noGap gap = iota
	// Where markup touches, a style may or may not set the two sides apart. These three become noGap or spaceGap.
	tagGap   // a plain element ends
	styleGap // an element with a class starts or ends
	edgeGap  // one element ends, and another starts
	spaceGap
	lineGap
)

type cell struct {
	from, to      int32 // spans
	row           int32 // the element of its row
	columns, rows int16
}

// IsItem reports whether the block starts a list item.
func (b *Block) IsItem() bool { return b.marker != "" }

// LastText returns the last piece of a block's text, which is never empty.
func (p *Page) LastText(b *Block) string { return p.spans[b.to-1].text }

// FirstLink returns the address of a block's first link as the page gives it, or "".
func (p *Page) FirstLink(b *Block) string {
	for i := b.from; i < b.to && b.Links > 0; i++ {
		if link := p.spans[i].link; link != 0 {
			return p.Doc.Attr(link, "href")
		}
	}
	return ""
}

// AppendText appends a block's text, on one line and with no markup, up to about limit bytes.
func (p *Page) AppendText(text []byte, b *Block, limit int) []byte {
	limit += len(text)
	for i, s := range p.spans[b.from:b.to] {
		if len(text) >= limit {
			break
		}
		if i > 0 && s.gap != noGap {
			text = append(text, ' ')
		}
		text = append(text, s.text[:min(len(s.text), limit-len(text))]...)
	}
	return text
}
