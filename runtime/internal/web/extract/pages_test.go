package extract_test

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/internal/web/blocks"
	"github.com/skrun/skrun/runtime/internal/web/extract"
)

var pageURL = &url.URL{Scheme: "https", Host: "docs.example.com", Path: "/guide/page"}

// samplePages returns the pages in testdata, by name. They are model-written, in the markup of
// common site builders. Each starts with a comment of "has:" and "lacks:" patterns. The word
// CHROME marks menus and footers, and UNSEEN marks what no visitor sees.
func samplePages() map[string]string {
	files, _ := filepath.Glob("testdata/*.html")
	pages := map[string]string{}
	for _, file := range files {
		page, err := os.ReadFile(file)
		if err != nil {
			panic(err)
		}
		pages[filepath.Base(file)] = string(page)
	}
	return pages
}

func expectations(page, kind string) (patterns []string) {
	comment, _, _ := strings.Cut(page, "-->")
	for line := range strings.Lines(comment) {
		if pattern, ok := strings.CutPrefix(line, kind+": "); ok {
			patterns = append(patterns, strings.TrimSpace(pattern))
		}
	}
	return patterns
}

func missing(page, text string) (patterns []string) {
	for _, pattern := range expectations(page, "has") {
		if found, _ := MatchRegexp(pattern).Match(text); !found {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

// proseOnly is a model at its worst for these pages: it wants long paragraphs and nothing else.
type proseOnly struct{}

func (proseOnly) Score(page *blocks.Page) []float32 {
	scores := make([]float32, len(page.Blocks))
	for i, b := range page.Blocks {
		if b.Kind == blocks.Paragraph && b.Words >= 30 {
			scores[i] = 1
		}
	}
	return scores
}

var _ = Describe("pages as sites build them", func() {
	It("has samples", func() { Expect(len(samplePages())).To(BeNumerically(">=", 10)) })

	for name, page := range samplePages() {
		It(name+" keeps its facts, and drops its menus and hidden text", func() {
			text := extract.Page(page, extract.Options{URL: pageURL}).Text
			Expect(missing(page, text)).To(BeEmpty(), text)
			for _, pattern := range append(expectations(page, "lacks"), "CHROME", "UNSEEN") {
				Expect(text).NotTo(MatchRegexp(pattern))
			}
		})

		It(name+" has its menus in full, but still no hidden text", func() {
			text := extract.Page(page, extract.Options{URL: pageURL, Full: true}).Text
			Expect(missing(page, text)).To(BeEmpty(), text)
			Expect(text).To(And(ContainSubstring("CHROME"), Not(ContainSubstring("UNSEEN"))))
		})

		if !strings.HasPrefix(name, "news") {
			It(name+" keeps its facts whatever the model says", func() {
				// A large menu makes the page one for the model, and not one that is kept whole.
				text := chosen(page+largeMenu, proseOnly{})
				Expect(missing(page, text)).To(BeEmpty(), text)
			})
		}
	}
})
