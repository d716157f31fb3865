package pdf_test

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"strings"
)

// A draft is a PDF in the making. Its pages are US Letter, and have the fonts /Text and /Code, and an /Image.
type draft struct {
	pages []string // Each is a content stream.
	title string
	// These are more entries for each page, its XObjects, the catalog and the trailer.
	page, xObjects, catalog, trailer string
	// objects are numbered from firstOwnObject.
	objects []string
}

const firstOwnObject = 5

func pages(contents ...string) draft { return draft{pages: contents} }

// at draws a line whose baseline starts x points from the left and y points from the top.
func at(x, y int, text string) string {
	return fmt.Sprintf("BT /Text 10 Tf %d %d Td (%s) Tj ET\n", x, 792-y, text)
}

// column draws lines one below another.
func column(y int, lines ...string) string {
	var content strings.Builder
	for i, text := range lines {
		content.WriteString(at(72, y+12*i, text))
	}
	return content.String()
}

const scan = "q 600 0 0 780 0 0 cm /Image Do Q\n"

func stream(entries, data string) string {
	var packed bytes.Buffer
	writer, _ := zlib.NewWriterLevel(&packed, zlib.BestSpeed)
	_, _ = writer.Write([]byte(data))
	writer.Close()
	return fmt.Sprintf("<<%s /Filter/FlateDecode /Length %d>>\nstream\n%s\nendstream", entries, packed.Len(), &packed)
}

func (d draft) bytes() []byte {
	const resources = "<</Font <</Text <</Type/Font /Subtype/Type1 /BaseFont/Helvetica /Encoding/WinAnsiEncoding>> " +
		"/Code <</Type/Font /Subtype/Type1 /BaseFont/Courier>> >> /XObject <</Image 4 0 R %s>> >>"
	objects := append([]string{
		"<</Type/Catalog /Pages 2 0 R " + d.catalog + ">>",
		"",
		fmt.Sprintf(resources, d.xObjects),
		stream("/Subtype/Image /Width 1 /Height 1 /ColorSpace/DeviceGray /BitsPerComponent 8", "x"),
	}, d.objects...)
	kids := ""
	for _, content := range d.pages {
		const page = "<</Type/Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources 3 0 R /Contents %d 0 R %s>>"
		objects = append(objects, stream("", content), fmt.Sprintf(page, len(objects)+1, d.page))
		kids += fmt.Sprintf("%d 0 R ", len(objects))
	}
	objects[1] = fmt.Sprintf("<</Type/Pages /Count %d /Kids [%s]>>", len(d.pages), kids)
	objects = append(objects, "<</Title ("+d.title+")>>")

	file := []byte("%PDF-1.7\n")
	table := fmt.Appendf(nil, "xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, object := range objects {
		table = fmt.Appendf(table, "%010d 00000 n \n", len(file))
		file = fmt.Appendf(file, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	const end = "%strailer\n<</Size %d /Root 1 0 R /Info %d 0 R %s>>\nstartxref\n%d\n%%%%EOF\n"
	return fmt.Appendf(file, end, table, len(objects)+1, len(objects), d.trailer, len(file))
}

// locked needs a password that nobody knows.
func locked() draft {
	d, hash := pages(at(72, 72, "private")), strings.Repeat("ab", 32)
	d.objects = []string{"<</Filter/Standard /V 1 /R 2 /P -4 /O <" + hash + "> /U <" + hash + ">>>"}
	d.trailer = fmt.Sprintf("/Encrypt %d 0 R /ID [<00> <00>]", firstOwnObject)
	return d
}

// bomb is a small file that draws a word a billion times, through forms that each draw the next ten times.
func bomb() draft {
	d := pages("/F0 Do")
	for i := range 10 {
		content := strings.Repeat(fmt.Sprintf("/F%d Do ", i+1), 10)
		if i == 9 {
			content = at(72, 72, strings.Repeat("word", 5000))
		}
		d.objects = append(d.objects, stream("/Subtype/Form /BBox [0 0 612 792] /Resources 3 0 R", content))
		d.xObjects += fmt.Sprintf("/F%d %d 0 R ", i, firstOwnObject+i)
	}
	return d
}
