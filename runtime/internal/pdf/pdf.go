// Package pdf gives the text of a PDF, in reading order.
//
// PDFium parses the file. It is compiled to WebAssembly, so that it has no files and no network, and it runs in
// a worker process, so that its time and memory are bounded.
package pdf

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"github.com/skrun/skrun/runtime/internal/worker"
	"github.com/skrun/skrun/runtime/tool"
)

// MediaType is the type of a PDF.
const MediaType = "application/pdf"

// MaxTextBytes is the most text that is taken from one file.
const MaxTextBytes = 8 << 20

// A file may take a fixed amount of CPU time and of memory, and more for each of its bytes.
const (
	baseTime      = 20 * time.Second
	timePerByte   = time.Microsecond
	baseMemory    = 112 << 20
	memoryPerByte = 8
)

// maxSummaryBytes bounds what a worker says besides the text: a Document's other fields, as a line of JSON.
const maxSummaryBytes = 16 << 10

// A Document is what a PDF says.
type Document struct {
	Title string
	// Text has the mark of each page on a line before that page's text.
	Text string `json:"-"`
	// Note tells the model of pages whose text is missing. It is empty if there are none.
	Note string
	// Cut is set if the last pages were not read, as there was enough text.
	Cut bool
}

// MayBe reports whether a body of this media type may be a PDF. Servers often give one no type, or a vague one.
func MayBe(mediaType string) bool {
	switch mediaType {
	case MediaType, "application/x-pdf", "", "application/octet-stream", "binary/octet-stream",
		"application/download", "application/x-download", "application/force-download":
		return true
	}
	return false
}

// Is reports whether a body is a PDF: it starts like one, or its type says so.
func Is(mediaType string, body []byte) bool {
	start := bytes.TrimLeft(body[:min(len(body), 1024)], "\uFEFF \t\r\n")
	isLabelled := mediaType == MediaType || mediaType == "application/x-pdf"
	return bytes.HasPrefix(start, []byte("%PDF-")) || isLabelled && len(body) > 0
}

// A File is a body that Is a PDF.
type File struct {
	Data []byte
	// Partial is set if MaxBytes cut the data short.
	Partial  bool
	MaxBytes int
}

// Read returns what the file says, up to maxText bytes and at most MaxTextBytes. The caller decides only whose
// turn it is.
func (f File) Read(ctx context.Context, caller tool.Caller, maxText int) (Document, *tool.Error) {
	if f.Partial {
		const format = "the PDF is larger than max_bytes (%d), and a part of a PDF cannot be read"
		return Document{}, tool.Errorf(tool.TooLarge, format, f.MaxBytes)
	}
	output, failure := workers.Run(ctx, worker.Job{
		Name:   "reading the PDF",
		Caller: caller,
		Request: worker.Request{
			Input:     f.Data,
			MaxOutput: maxSummaryBytes + min(maxText, MaxTextBytes),
			Memory:    baseMemory + memoryPerByte*int64(len(f.Data)),
			Time:      baseTime + timePerByte*time.Duration(len(f.Data)),
		},
	})
	if failure != nil {
		return Document{}, failure
	}
	summary, text, _ := bytes.Cut(output, []byte("\n"))
	document := Document{Text: string(text)}
	if err := json.Unmarshal(summary, &document); err != nil {
		return Document{}, errDamaged
	}
	return document, nil
}
