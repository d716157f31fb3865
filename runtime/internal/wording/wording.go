// Package wording tells skrun's own sentences from those of a policy or a spec, in the text that a model is
// shown. The lock leaves skrun's own out, so that an upgrade does not make it stale.
//
// A sentence is marked where it is written, and the marks travel with it through descriptions and JSON
// schemas. The compiler then makes the two forms of each text: Shown and Reviewed.
package wording

import (
	"bytes"
	"crypto/rand"
	"strings"
)

// The opening mark is made anew by each process, so that no spec can use it to keep text out of the lock.
var opening = "\ue000" + rand.Text()[:10]

const closing = "\ue001"

// Own marks text as skrun's. It must hold no words of a policy or a spec that the lock does not record elsewhere.
// Marks that it already has are dropped, as marks do not nest.
func Own(text string) string { return opening + strings.ReplaceAll(Shown(text), closing, "") + closing }

// Append adds a sentence of skrun's own to a text, which may be empty.
func Append(text, own string) string { return join(text, " ", own) }

// AppendParagraph adds a paragraph of skrun's own to a text, which may be empty.
func AppendParagraph(text, own string) string { return join(text, "\n\n", own) }

func join(text, separator, own string) string {
	if text == "" {
		return Own(own)
	}
	return text + Own(separator+own)
}

// In reports whether a text holds marked wording.
func In(text string) bool { return strings.Contains(text, opening) }

// Shown is a text as the model gets it: whole, and without the marks.
func Shown(text string) string { return unmark(text, true) }

// Reviewed is a text without skrun's own wording.
func Reviewed(text string) string { return unmark(text, false) }

// ShownSchema is Shown for the text of a schema, which can be large. It returns nil if there are no marks.
func ShownSchema(schema []byte) []byte {
	if !bytes.Contains(schema, []byte(opening)) {
		return nil
	}
	return unmarkBytes(schema, true)
}

func unmark(text string, keepOwn bool) string {
	if !In(text) {
		return text
	}
	return string(unmarkBytes([]byte(text), keepOwn))
}

func unmarkBytes(text []byte, keepOwn bool) []byte {
	out := make([]byte, 0, len(text))
	for len(text) > 0 {
		before, rest, _ := bytes.Cut(text, []byte(opening))
		own, after, _ := bytes.Cut(rest, []byte(closing))
		out = append(out, before...)
		if keepOwn {
			out = append(out, own...)
		}
		text = after
	}
	return out
}
