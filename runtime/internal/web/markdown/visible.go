package markdown

import (
	"html"
	"strconv"
	"strings"

	"github.com/skrun/skrun/runtime/internal/web/blocks"
	"github.com/skrun/skrun/runtime/internal/web/dom"
)

// Visible returns a Markdown text without what its reader would not see once it is rendered: comments, scripts,
// styles, hidden elements and unseen characters. All else, and all markup in code, stays as it is written.
// The document is the text's HTML, which says whether a limit was passed.
func Visible(source string) (string, *dom.Document) {
	s := skeleton{text: blocks.WithoutUnseen(source)}
	scanMarkup(s.text, s.add)
	s.addPiece(len(s.text))
	doc := dom.ParseXHTML(s.html.String()) // In MDX, any element can close itself.
	var visible strings.Builder
	visible.Grow(len(s.text))
	for i := int32(0); int(i) < len(doc.Nodes); i++ {
		switch n := &doc.Nodes[i]; {
		case n.Is(dom.Hidden | dom.Spoken | dom.NoScript):
			i = n.End - 1
		case n.Is(dom.Text):
			s.writePieces(&visible, n.Data)
		}
	}
	return visible.String(), doc
}

// A skeleton is the HTML of a Markdown text, with a number in place of each piece of the text. The numbers that
// a browser would show name the pieces to keep.
type skeleton struct {
	text        string
	html        strings.Builder
	pieces      []piece
	done        int // The text up to this offset is in a piece, or was left out.
	written     int // This many pieces have been written or passed over.
	inParagraph bool
}

type piece struct{ start, end int }

// addPiece makes a piece of the text up to an offset.
func (s *skeleton) addPiece(end int) {
	if end > s.done {
		s.html.WriteString(strconv.Itoa(len(s.pieces)) + " ")
		s.pieces = append(s.pieces, piece{s.done, end})
		s.done = end
	}
}

func (s *skeleton) leaveOut(m markup) {
	s.addPiece(m.start)
	s.done = m.end
}

// add takes in a piece of markup. A tag is kept or left out with the content of its element.
func (s *skeleton) add(m markup) {
	written := s.text[m.start:m.end]
	switch m.kind {
	case comment:
		s.leaveOut(m)
	case reference:
		if blocks.WithoutUnseen(html.UnescapeString(written)) == "" {
			s.leaveOut(m)
		}
	case rawElement:
		s.leaveOut(m)
		s.html.WriteString(written)
	case startTag:
		s.addPiece(m.start)
		if m.inProse && !s.inParagraph { // An element that a paragraph leaves open ends with it.
			s.html.WriteString("<p>")
			s.inParagraph = true
		}
		s.html.WriteString("<" + elementName(m.name) + written[len("<"+m.name):])
	case endTag:
		s.addPiece(m.end)
		s.html.WriteString("</" + elementName(m.name) + ">")
	case paragraphEnd:
		if s.inParagraph {
			s.addPiece(m.start)
			s.html.WriteString("</p>")
			s.inParagraph = false
		}
	}
}

// elementName keeps an MDX component, such as Dialog or Title, apart from the HTML element of that name.
func elementName(written string) string {
	if written != strings.ToLower(written) && written != strings.ToUpper(written) {
		return "mdx-" + written
	}
	return written
}

// writePieces writes the pieces that a text of the skeleton names, each at most once.
func (s *skeleton) writePieces(out *strings.Builder, numbers string) {
	for field := range strings.FieldsSeq(numbers) {
		number, err := strconv.Atoi(field)
		if err == nil && number >= s.written && number < len(s.pieces) {
			out.WriteString(s.text[s.pieces[number].start:s.pieces[number].end])
			s.written = number + 1
		}
	}
}
