package reply

import (
	"context"
	"unicode/utf8"

	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/internal/pdf"
	"github.com/skrun/skrun/runtime/internal/shape"
)

// readPDF replaces a body that is a PDF with its title and its text. It reads little more than max_chars can show.
func readPDF(ctx context.Context, reply *shape.Reply, use egress.Use) {
	const slack = 8 << 10
	file := pdf.File{Data: reply.Body, Partial: reply.Partial, MaxBytes: use.Limits.MaxBytes}
	document, err := file.Read(ctx, use.Caller, utf8.UTFMax*min(use.Limits.MaxChars, pdf.MaxTextBytes)+slack)
	text := document.Text
	if document.Title != "" {
		text = "# " + document.Title + "\n\n" + text
	}
	reply.Body, reply.Form, reply.BodyError = []byte(text), shape.Text, err
	reply.Note, reply.Truncated = document.Note, document.Cut
}
