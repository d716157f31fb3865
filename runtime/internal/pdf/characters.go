package pdf

import (
	"unicode"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
)

// breakHyphen is how PDFium gives a hyphen at the end of a line. No line end follows it.
const breakHyphen = '\x02'

type character struct {
	box
	letter rune
}

func (c character) isMeaningless() bool {
	return c.letter != breakHyphen && unicode.IsControl(c.letter) ||
		c.letter == unicode.ReplacementChar || unicode.Is(unicode.Co, c.letter)
}

// turnUpright moves the characters so that most of the writing runs to the right, and its lines go down. That is
// not so on a page that is on its side, in vertical writing, or in a script that is written from the right.
func turnUpright(characters []character) {
	var right, left, down, up, rightToLeft int
	for i := 1; i < len(characters); i++ {
		before, after := characters[i-1], characters[i]
		across, along := after.left-before.left, after.top-before.top
		switch {
		case unicode.IsSpace(before.letter) || unicode.IsSpace(after.letter):
		case across >= max(along, -along):
			right++
		case along >= max(across, -across):
			down++
		case -along >= max(across, -across):
			up++
		case unicode.In(after.letter, unicode.Arabic, unicode.Hebrew):
			rightToLeft++
		default:
			left++
		}
	}
	most := max(right, left, down, up, rightToLeft)
	for i, c := range characters {
		switch most {
		case right:
			return
		case rightToLeft:
			c.box = box{-c.right, c.top, -c.left, c.bottom}
		case down:
			c.box = box{c.top, -c.right, c.bottom, -c.left}
		case up:
			c.box = box{-c.bottom, c.left, -c.top, c.right}
		default:
			c.box = box{-c.right, -c.bottom, -c.left, -c.top}
		}
		characters[i] = c
	}
}

// A pageText reads the characters of a page, and keeps the first error.
type pageText struct {
	pdfium pdfium.Pdfium
	handle references.FPDF_TEXTPAGE
	err    error

	// These count the characters that read returned, without the spaces.
	shown, meaningless int
}

// read returns the spaces, and the other characters that lie on the page, in the order in which the file draws them.
func (t *pageText) read(bounds box) []character {
	count, err := t.pdfium.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: t.handle})
	if err != nil {
		t.err = err
		return nil
	}
	characters := make([]character, 0, max(count.Count, 0))
	for i := 0; i < count.Count && t.err == nil; i++ {
		c := character{letter: t.letter(i)}
		if unicode.IsSpace(c.letter) {
			characters = append(characters, c)
			continue
		}
		c.box = t.box(i)
		if !c.touches(bounds) {
			continue
		}
		characters = append(characters, c)
		t.shown++
		if c.isMeaningless() {
			t.meaningless++
		}
	}
	return characters
}

func (t *pageText) letter(index int) rune {
	letter, err := t.pdfium.FPDFText_GetUnicode(&requests.FPDFText_GetUnicode{TextPage: t.handle, Index: index})
	if err != nil {
		t.err = err
		return ' '
	}
	return rune(letter.Unicode)
}

// box returns the room that a character takes in its line, whatever its shape.
func (t *pageText) box(index int) box {
	loose, err := t.pdfium.FPDFText_GetLooseCharBox(&requests.FPDFText_GetLooseCharBox{TextPage: t.handle, Index: index})
	if err != nil {
		t.err = err
		return box{}
	}
	return boxOf(loose.Rect)
}
