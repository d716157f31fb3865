package web

import (
	"context"

	"github.com/skrun/skrun/runtime/internal/pdf"
	"github.com/skrun/skrun/runtime/tool"
)

// readPDF is readText for a body that is a PDF, whatever type the server gave it.
func (v *visit) readPDF(ctx context.Context, body []byte, partial bool, result tool.Result) (string, tool.Result) {
	use := v.session.Use()
	file := pdf.File{Data: body, Partial: partial, MaxBytes: use.Limits.MaxBytes}
	document, err := file.Read(ctx, use.Caller, pdf.MaxTextBytes)
	result.ContentType, result.Error = pdf.MediaType, err
	result.Title, result.Note, result.Truncated = v.session.Redact(document.Title), document.Note, document.Cut
	return document.Text, result
}
