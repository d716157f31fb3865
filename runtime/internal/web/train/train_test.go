package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/internal/web/corpus"
	"github.com/skrun/skrun/runtime/internal/web/score"
)

func TestTrain(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Train")
}

// writeCorpus makes pages in which only a class name, which no fixed rule knows, tells content from the rest.
func writeCorpus() string {
	folder, random := GinkgoT().TempDir(), rand.New(rand.NewPCG(1, 1))
	Expect(os.Mkdir(filepath.Join(folder, "html"), 0o755)).To(Succeed())
	var index []byte
	for i := range 48 {
		page := corpus.Page{ID: fmt.Sprint(i), Type: "made", URL: fmt.Sprintf("https://www%d.site%d.test/", i%2, i/2)}
		var html strings.Builder
		html.WriteString("<nav>" + strings.Repeat(`<a href="/">Menu</a> `, 30) + "</nav>")
		for range 10 {
			var text string
			for range 40 {
				text += fmt.Sprintf("w%d ", random.IntN(1000))
			}
			class := "chaff"
			if random.IntN(2) == 0 {
				class, page.Text = "wheat", page.Text+text+"\n"
			}
			// Each box has two paragraphs, because a rule keeps a single one between two that are kept.
			half := strings.LastIndexByte(text[:len(text)/2], ' ')
			fmt.Fprintf(&html, "<div class=%s><p>%s<p>%s</div>", class, text[:half], text[half:])
		}
		Expect(os.WriteFile(filepath.Join(folder, "html", page.ID+".html"), []byte(html.String()), 0o644)).To(Succeed())
		line, _ := json.Marshal(page)
		index = append(append(index, line...), '\n')
	}
	Expect(os.WriteFile(filepath.Join(folder, "pages.jsonl"), index, 0o644)).To(Succeed())
	return folder
}

var _ = Describe("the trainer", func() {
	It("learns what holds on sites that it has not seen", func() {
		samples, err := load(writeCorpus())
		Expect(err).NotTo(HaveOccurred())
		Expect(crossValidate(samples, 2, 1).F1()).To(BeNumerically(">", 0.95))
	})

	It("never has a site on both sides of a split", func() {
		samples, _ := load(writeCorpus())
		held, rest := split(samples, 0, 2, 1)
		Expect(held).NotTo(BeEmpty())
		for _, s := range held {
			Expect(rest).NotTo(ContainElement(HaveField("URL", HaveSuffix(s.URL[len("https://www0"):]))))
		}
	})

	It("writes the same model for the same seed, in a form that loads", func() {
		folder := writeCorpus()
		learn := func() []byte {
			out := filepath.Join(folder, "model.bin")
			Expect(run(folder, out, 0, 1)).To(Succeed())
			file, _ := os.ReadFile(out)
			return file
		}
		file := learn()
		Expect(learn()).To(Equal(file))
		var model score.Model
		Expect(model.UnmarshalBinary(file)).To(Succeed())
		Expect(model.MarshalBinary()).To(Equal(file))
		Expect(model.UnmarshalBinary(file[:len(file)-1])).NotTo(Succeed())
	})

	It("scores text by words and by runs of four", func() {
		var report corpus.Report
		var table strings.Builder
		report.Add(corpus.Page{Type: "t", Text: "a b c d e"}, "a b c d x y")
		report.Print(&table)
		Expect(table.String()).To(MatchRegexp(`t +1 +0\.727 +0\.667 +0\.800 +0\.400`))
	})
})
