package web_test

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

// manual is a page of 40 sections, with ids from "part-0" up.
func manual() string {
	page := `<title>Manual</title><nav><a href="/">Home</a></nav><main>`
	for i := range 40 {
		page += fmt.Sprintf(`<section id="part-%d"><h2>Café %[1]d</h2><p>The fee for room %[1]d is $1250 a month, `+
			`as <a href="/fees/%[1]d">the list of fees</a> says.</p></section>`, i)
	}
	return page + `<p id="giá cả">Prices.</p></main><footer id="legal">Small print</footer>`
}

var _ = Describe("the parts of a page", func() {
	It("end at blocks, add up to the whole, and say how long that is", func() {
		l := newLab()
		l.Route("GET /", fixtures.HTML(manual()))
		whole, joined := l.read("/"), ""
		Expect(whole.TotalChars).To(Equal(utf8.RuneCountInString(whole.Text)))
		for offset := 0; ; {
			part := l.read("/", `"max_chars":300`, `"offset":`+strconv.Itoa(offset))
			Expect(part).To(And(HaveField("TotalChars", whole.TotalChars), HaveField("Note", "")))
			joined += part.Text
			offset = part.NextOffset
			if offset == 0 {
				break
			}
			Expect(part.Text).To(HaveSuffix("\n\n"))
		}
		Expect(joined).To(Equal(whole.Text))
	})

	// serve gives a text that is different at each fetch, or always the same.
	serve := func(l lab, changes bool) {
		var fetches atomic.Int32
		l.RouteFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
			if changes {
				fetches.Add(1)
			}
			typed("text/plain", strings.Repeat(strconv.Itoa(int(fetches.Load())), 12)).ServeHTTP(w, r)
		})
	}
	withoutCopies := func() lab {
		callback := func(context.Context, *http.Request, *tool.Operation) error { return nil }
		return labOn(newServer(), runtime.Options{Auth: callback}, "max_chars = 4", `auth "callback" {}`)
	}

	DescribeTable("have a note just where they may be of two versions",
		func(changes, keepsCopies bool, offsets []int, note string) {
			l := withoutCopies()
			if keepsCopies {
				l = newLab("max_chars = 4")
			}
			serve(l, changes)
			var last tool.Result
			for _, offset := range offsets {
				last = l.read("/", `"offset":`+strconv.Itoa(offset))
			}
			Expect(last.Note).To(MatchRegexp(note))
		},
		Entry("from one copy", true, true, []int{0, 4, 8}, "^$"),
		Entry("after another reader's fetch has replaced the copy", true, true, []int{0, 0, 4}, "another version"),
		Entry("and in the part after that", true, true, []int{0, 0, 4, 8}, "another version"),
		Entry("after a fetch that gave the same text", false, true, []int{0, 0, 4}, "^$"),
		Entry("with no copy, and a change", true, false, []int{0, 4}, "another version"),
		Entry("with no copy, and no change", false, false, []int{0, 4, 8}, "^$"),
		Entry("with no earlier part that is remembered", false, true, []int{4}, "may have changed"),
		Entry("but never in a first part", true, true, []int{0, 0}, "^$"),
	)
})

var _ = Describe("a URL's fragment", func() {
	DescribeTable("starts the text",
		func(contentType, body, fragment, start, note string) {
			l := newLab("max_chars = 200")
			l.Route("GET /", typed(contentType, body))
			Expect(l.read("/#" + fragment)).To(And(HaveField("Text", HavePrefix(start)), HaveField("Note", MatchRegexp(note))))
		},
		Entry("at an id", "text/html", manual(), "part-31", "## Café 31\n", "starts at the URL's fragment"),
		Entry("at an id with escapes", "text/html", manual(), "gi%C3%A1%20c%E1%BA%A3", "Prices.", "fragment"),
		Entry("outside the main content", "text/html", manual(), "legal", "Small print", "fragment"),
		Entry("at quoted words", "text/html", manual(), ":~:text=room%2017%20is", "The fee for room 17", "fragment"),
		Entry("at the top, if it names nothing", "text/html", manual(), "absent", "## Café 0", "no place"),
		Entry("at the top, if it is a script's route", "text/html", manual(), "/route", "## Café 0", "^$"),
		Entry("at the top, if it says so", "text/html", manual(), "top", "## Café 0", "^$"),
		Entry("at a heading of Markdown", "text/markdown", "# A\n\nOne.\n\n## Set-up\n\nTwo.", "set-up",
			"## Set-up", "."),
	)

	It("gives offsets into the whole text, which go on with or without it", func() {
		l := newLab("robots = false")
		l.Route("GET /", fixtures.HTML(manual()))
		whole := []rune(l.read("/").Text)
		first := l.read("/#part-20", `"max_chars":200`)
		Expect(first.TotalChars).To(Equal(len(whole)))
		for _, path := range []string{"/#part-20", "/"} {
			Expect(l.read(path, `"offset":`+strconv.Itoa(first.NextOffset)).Text).To(Equal(string(whole[first.NextOffset:])))
		}
		Expect(paths(l.Server)).To(Equal([]string{"/", "/"}))
	})

	It("does not narrow find", func() {
		l := newLab()
		l.Route("GET /", fixtures.HTML(manual()))
		Expect(l.read("/#part-30", `"find":"room 3"`).Text).To(HavePrefix("## Café 3\n"))
	})
})

var _ = It("finds the main content before the menus", func() {
	l := newLab()
	l.Route("GET /", fixtures.HTML(`<nav>Ask about refunds.</nav><main><h1>Terms</h1><p>Refunds take a week.`))
	Expect(l.read("/", `"find":"refunds"`).Text).To(HavePrefix("# Terms"))
})
