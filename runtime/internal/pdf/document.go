package pdf

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/enums"
	pdfiumerrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"

	"github.com/skrun/skrun/runtime/tool"
)

const maxTitleBytes = 1000

// pageMark starts the line that gives a page's number. As a Markdown heading, it comes with what find returns.
const pageMark = "## Page "

var (
	errDamaged = tool.Errorf(tool.UnsupportedType, "the file is not a PDF, or is too damaged to read")
	errLocked  = tool.Errorf(tool.UnsupportedType, "the PDF is locked: it is encrypted, and needs a password or a key")
	errScanned = tool.Errorf(tool.UnsupportedType,
		"the PDF has no text: its pages are scanned images or drawings, and this tool does no OCR")
)

// An openFile is a PDF that PDFium has loaded.
type openFile struct {
	pdfium  pdfium.Pdfium
	handle  references.FPDF_DOCUMENT
	hasForm bool
}

// readDocument returns at most maxBytes of text.
func readDocument(instance pdfium.Pdfium, data []byte, maxBytes int) (Document, *tool.Error) {
	opened, err := instance.OpenDocument(&requests.OpenDocument{File: &data})
	if errors.Is(err, pdfiumerrors.ErrPassword) || errors.Is(err, pdfiumerrors.ErrSecurity) {
		return Document{}, errLocked
	}
	if err != nil {
		return Document{}, errDamaged
	}
	f := openFile{pdfium: instance, handle: opened.Document}
	count, err := instance.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: f.handle})
	if err != nil {
		return Document{}, errDamaged
	}
	form, err := instance.FPDF_GetFormType(&requests.FPDF_GetFormType{Document: f.handle})
	f.hasForm = err == nil && form.FormType != enums.FPDF_FORMTYPE_NONE
	document := Document{Title: f.title()}
	var text strings.Builder
	var pictures, garbled, damaged []int
	number, hasText := 0, false
	for number < count.PageCount && text.Len() < maxBytes {
		number++
		page, err := f.page(number - 1)
		switch {
		case err != nil:
			damaged = append(damaged, number)
		case page.isGarbled:
			garbled = append(garbled, number)
		case page.isPicture:
			pictures = append(pictures, number)
		}
		fmt.Fprintf(&text, "%s%d\n\n", pageMark, number)
		if page.text != "" {
			hasText = true
			text.WriteString(page.text + "\n\n")
		}
	}
	whole := strings.TrimRight(text.String(), "\n")
	document.Text = cutBytes(whole, maxBytes)
	document.Cut = number < count.PageCount || len(whole) > maxBytes
	switch {
	case !hasText && !document.Cut && len(pictures) > 0:
		return Document{}, errScanned
	case len(damaged) == number:
		return Document{}, errDamaged
	}
	note := notePages("are scans or pictures, whose words cannot be read", pictures) +
		notePages("use fonts that do not say which letters they show, so their text is unreliable", garbled) +
		notePages("are damaged, and are left out", damaged)
	if !hasEnd(data) {
		note += "The file ends too early, so text may be missing."
	}
	document.Note = strings.TrimSpace(note)
	return document, nil
}

// hasEnd reports whether a file has its end mark. Without one, PDFium reads what it finds and says nothing.
func hasEnd(data []byte) bool {
	data = bytes.TrimRight(data, "\x00")
	return bytes.Contains(data[max(0, len(data)-4096):], []byte("%%EOF"))
}

func (f openFile) title() string {
	title, err := f.pdfium.FPDF_GetMetaText(&requests.FPDF_GetMetaText{Document: f.handle, Tag: "Title"})
	if err != nil {
		return ""
	}
	return cutBytes(clean(strings.Join(strings.Fields(title.Value), " ")), maxTitleBytes)
}

// cutBytes cuts between words if it can, so that no part of a secret is left that would not be redacted.
func cutBytes(text string, maxBytes int) string {
	if len(text) <= maxBytes {
		return text
	}
	const longestWord = 4096
	if space := strings.LastIndexAny(text[:maxBytes+1], " \t\n"); space > max(0, maxBytes-longestWord) {
		return text[:space]
	}
	return strings.ToValidUTF8(text[:maxBytes], "")
}

// notePages gives a sentence about some pages, whose numbers ascend, or "" if there are none.
func notePages(predicate string, numbers []int) string {
	const maxRanges = 20
	var ranges []string
	for len(numbers) > 0 && len(ranges) < maxRanges {
		last := 0
		for last+1 < len(numbers) && numbers[last+1] == numbers[last]+1 {
			last++
		}
		pages := strconv.Itoa(numbers[0])
		if last > 0 {
			pages += "-" + strconv.Itoa(numbers[last])
		}
		ranges, numbers = append(ranges, pages), numbers[last+1:]
	}
	if len(numbers) > 0 {
		ranges = append(ranges, fmt.Sprintf("and %d more", len(numbers)))
	}
	if len(ranges) == 0 {
		return ""
	}
	return fmt.Sprintf("These pages %s: %s. ", predicate, strings.Join(ranges, ", "))
}
