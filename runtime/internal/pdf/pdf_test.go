package pdf_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/internal/pdf"
	"github.com/skrun/skrun/runtime/tool"
)

func TestPDF(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "PDF")
}

func read(data []byte) (pdf.Document, *tool.Error) {
	return pdf.File{Data: data}.Read(context.Background(), tool.Caller{}, pdf.MaxTextBytes)
}

// textOf returns the text of a file of one page, without its mark.
func textOf(d draft) string {
	GinkgoHelper()
	document, failure := read(d.bytes())
	Expect(failure).NotTo(HaveOccurred())
	Expect(document.Note).To(BeEmpty())
	return strings.TrimPrefix(document.Text, "## Page 1\n\n")
}

// prose returns the lines of a paragraph, which all have a word in them.
func prose(word string) []string {
	var lines []string
	for _, number := range []string{"one", "two", "six", "ten"} {
		lines = append(lines, "this is line "+number+" of the "+word+" column")
	}
	return lines
}

var _ = Describe("a PDF", func() {
	It("gives its title, and each page under its mark", func() {
		d := pages(at(72, 72, `Caf\351`), "", at(72, 72, "The end"))
		d.title = `\376\377\000A\040\013\000\n\000B`
		Expect(read(d.bytes())).To(Equal(pdf.Document{
			Title: "A B", Text: "## Page 1\n\nCafé\n\n## Page 2\n\n## Page 3\n\nThe end",
		}))
	})

	DescribeTable("is laid out as it is read",
		func(content, want string) { Expect(textOf(pages(content))).To(Equal(want)) },
		Entry("a paragraph, with a broken word",
			column(72, "The gate checks each address before a con-", "nection is made, and again after each of the",
				"redirects.")+at(72, 130, "Another paragraph."),
			"The gate checks each address before a connection is made, and again after each of the redirects.\n\n"+
				"Another paragraph."),
		Entry("a hyphen that belongs", column(72, "the UTF-", "8 and state-of-the-", "art"),
			"the UTF-8 and state-of-the-art"),
		Entry("a hyphen before a footer", at(72, 700, "an exam-")+at(72, 760, "12"), "an exam-\n\n12"),
		Entry("a list", column(72, "apples", "pears", "plums"), "apples\npears\nplums"),
		Entry("a table", at(72, 72, "Plan")+at(200, 72, "Price")+at(72, 84, "Free")+at(200, 84, "0")+
			at(72, 96, "Team")+at(200, 96, "20"), "Plan\tPrice\nFree\t0\nTeam\t20"),
		Entry("a listing", strings.ReplaceAll(
			at(72, 72, "for each of the many items in a long list")+at(96, 84, "print item")+at(72, 96, "end"),
			"/Text", "/Code"), "for each of the many items in a long list\n    print item\nend"),
		Entry("words parted only by the spacing of letters",
			"BT /Text 10 Tf 72 700 Td (an) Tj 3 Tc (yo) Tj 0 Tc ET BT /Text 10 Tf 96.7 700 Td (ne) Tj ET",
			"any one"),
		Entry("a footer that is drawn first", at(72, 760, "Footer")+at(72, 72, "Body"), "Body\n\nFooter"),
		Entry("a page turned to the left", "0 1 -1 0 792 0 cm "+column(400, "First line", "Second line"),
			"First line\nSecond line"),
		Entry("a page turned to the right", "0 -1 1 0 0 792 cm "+column(400, "First line", "Second line"),
			"First line\nSecond line"),
		Entry("a page upside down", "-1 0 0 -1 612 792 cm "+column(400, "First line", "Second line"),
			"First line\nSecond line"),
		Entry("text off the page", at(72, 72, "Shown")+at(900, 100, "Hidden")+at(72, 2000, "Hidden"), "Shown"),
		Entry("a line like a page's mark", at(72, 72, "## Page 9"), " ## Page 9"),
	)

	DescribeTable("has its columns read one after the other",
		func(draw func(lines []string) []string) {
			title := "A title that is long enough to stand over all three of the columns that are on this page, and more"
			var lines, want []string
			for i, word := range []string{"left", "middle", "right"} {
				for row, text := range prose(word) {
					lines = append(lines, at(40+190*i, 100+12*row, text))
				}
				want = append(want, strings.Join(prose(word), " "))
			}
			text := textOf(pages(at(40, 60, title) + strings.Join(draw(lines), "")))
			Expect(strings.Split(text, "\n\n")).To(Equal(append([]string{title}, want...)))
		},
		Entry("drawn in order", func(lines []string) []string { return lines }),
		Entry("drawn from the right", func(lines []string) []string {
			return slices.Concat(lines[8:], lines[4:8], lines[:4])
		}),
		Entry("drawn row by row", func(lines []string) (rows []string) {
			for row := range 4 {
				rows = append(rows, lines[row], lines[4+row], lines[8+row])
			}
			return rows
		}),
		Entry("drawn in no order", func(lines []string) []string {
			rand.New(rand.NewPCG(1, 2)).Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
			return lines
		}),
	)

	It("shows what a form has been filled in with, beside its label", func() {
		d := pages(at(72, 72, "Name:") + at(72, 84, "Town:"))
		d.catalog, d.page = "/AcroForm <</Fields [5 0 R]>>", "/Annots [5 0 R]"
		d.objects = []string{
			"<</Type/Annot /Subtype/Widget /FT/Tx /T (name) /V (Ann) /F 4 /Rect [150 717 250 730] /AP <</N 6 0 R>> >>",
			stream("/Subtype/Form /BBox [0 0 100 13] /Resources 3 0 R", "BT /Text 10 Tf 0 3 Td (Ann) Tj ET"),
		}
		Expect(textOf(d)).To(Equal("Name:\tAnn\nTown:"))
	})

	DescribeTable("that cannot be read says why",
		func(data []byte, cause string) {
			_, failure := read(data)
			Expect(failure).To(And(HaveField("Code", tool.UnsupportedType), MatchError(ContainSubstring(cause))))
		},
		Entry(nil, pages(scan, scan).bytes(), "scanned"),
		Entry(nil, locked().bytes(), "password"),
		Entry(nil, []byte("%PDF-1.4"), "damaged"),
		Entry(nil, []byte("<html>Log in</html>"), "not a PDF"),
		Entry(nil, pages().bytes(), "damaged"),
	)

	DescribeTable("notes what its text lacks",
		func(data []byte, note string) {
			Expect(read(data)).To(And(HaveField("Text", ContainSubstring("Words")), HaveField("Note", HaveSuffix(note))))
		},
		Entry("scans", pages(scan, scan+at(72, 760, "2"), at(72, 72, "Words"), scan).bytes(), "cannot be read: 1-2, 4."),
		Entry("letters", pages(at(72, 72, "Words "+strings.Repeat(`\001\003`, 20))).bytes(), "unreliable: 1."),
		Entry("a page", bytes.Replace(pages(at(72, 72, "Words")).bytes(), []byte("Count 1"), []byte("Count 2"), 1),
			"are left out: 2."),
		Entry("its end", bytes.TrimSuffix(pages(at(72, 72, "Words")).bytes(), []byte("EOF\n")), "may be missing."),
	)

	It("is read only as far as is wanted, and cut between words", func() {
		file := pdf.File{Data: pages(at(72, 72, "some long words"), scan).bytes()}
		Expect(file.Read(context.Background(), tool.Caller{}, 22)).
			To(Equal(pdf.Document{Text: "## Page 1\n\nsome long", Cut: true}))
	})

	It("gives its text or a clear error, however it is damaged", func() {
		random, whole := rand.New(rand.NewPCG(3, 4)), pages(column(72, "Some words", "and more")).bytes()
		for range 8 {
			data := bytes.Clone(whole[:len(whole)-random.IntN(2)*random.IntN(len(whole))])
			for range 5 {
				data[random.IntN(len(data))] = byte(random.IntN(256))
			}
			if document, failure := read(data); failure != nil {
				Expect(failure.Code).To(Equal(tool.UnsupportedType))
			} else {
				Expect(document.Text).To(HavePrefix("## Page 1"))
			}
		}
	})

	It("is stopped if it would take all time and memory, and the next is read", func() {
		Expect(textOf(pages(at(72, 72, "Before")))).To(Equal("Before"))
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		_, failure := pdf.File{Data: bomb().bytes()}.Read(ctx, tool.Caller{}, pdf.MaxTextBytes)
		Expect(failure).To(HaveField("Code", BeElementOf(tool.TooLarge, tool.Timeout)))
		Expect(textOf(pages(at(72, 72, "After")))).To(Equal("After"))
	})
})

func Benchmark500Pages(b *testing.B) {
	var contents []string
	for page := range 500 {
		line := fmt.Sprintf("a line of page %d, about as long as those of a manual, with some words in it to read", page)
		contents = append(contents, column(72, slices.Repeat([]string{line}, 45)...))
	}
	file := pages(contents...).bytes()
	_, _ = read(pages(scan).bytes()) // This starts the worker.
	for b.Loop() {
		if document, failure := read(file); failure != nil || !strings.Contains(document.Text, "## Page 500") {
			b.Fatal("the file was not read whole: ", failure)
		}
	}
}
