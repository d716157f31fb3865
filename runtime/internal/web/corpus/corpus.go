// Package corpus loads pages with their true main text, and scores extracted text against it.
//
// A corpus is a folder with pages.jsonl, whose lines are {"id", "type", "url", "text"}, and
// html/ID.html in UTF-8 for each line.
package corpus

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/publicsuffix"
)

// A Page is one page of a corpus.
type Page struct {
	ID, Type, URL string
	Text          string // the true main text
	HTML          string `json:"-"`
}

// Load reads a corpus.
func Load(folder string) ([]Page, error) {
	index, err := os.Open(filepath.Join(folder, "pages.jsonl"))
	if err != nil {
		return nil, fmt.Errorf("read the corpus: %w", err)
	}
	defer index.Close()
	var pages []Page
	for lines := json.NewDecoder(index); lines.More(); {
		var page Page
		if err := lines.Decode(&page); err != nil {
			return nil, fmt.Errorf("read page %d of %s: %w", len(pages)+1, index.Name(), err)
		}
		html, err := os.ReadFile(filepath.Join(folder, "html", page.ID+".html"))
		if err != nil {
			return nil, fmt.Errorf("read the corpus: %w", err)
		}
		page.HTML = strings.ToValidUTF8(string(html), "\uFFFD")
		pages = append(pages, page)
	}
	if len(pages) == 0 {
		return nil, fmt.Errorf("%s lists no pages", index.Name())
	}
	return pages, nil
}

// Site returns the registered domain of the page's host, so that a site's subdomains count as one.
func (p Page) Site() string {
	if u, err := url.Parse(p.URL); err == nil {
		if site, err := publicsuffix.EffectiveTLDPlusOne(u.Hostname()); err == nil {
			return site
		}
	}
	return p.ID
}

// Words returns the runs of letters, digits and underscores in text.
func Words(text string) []string {
	return strings.FieldsFunc(text,
		func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) && r != '_' })
}

// Runs counts each run of n words. Fewer words than that are one run.
func Runs(words []string, n int) map[string]int {
	runs := make(map[string]int, len(words))
	for i := 0; i < len(words) && (i == 0 || i+n <= len(words)); i++ {
		runs[strings.Join(words[i:min(i+n, len(words))], " ")]++
	}
	return runs
}

// A Report is scores by type of page. The zero value is ready to use.
type Report struct{ byType map[string]*tally }

type tally struct{ f1, precision, recall, runPrecision, runRecall mean }

type mean struct{ sum, count float64 }

// add takes in a ratio, unless it is of nothing.
func (m *mean) add(part, whole int) {
	if whole > 0 {
		m.sum += float64(part) / float64(whole)
		m.count++
	}
}

func (m mean) value() float64 { return m.sum / max(m.count, 1) }

const allTypes = "(all)"

// Add scores the text extracted from a page.
func (r *Report) Add(page Page, text string) {
	if r.byType == nil {
		r.byType = map[string]*tally{}
	}
	both, got, want := overlap(strings.ToLower(text), strings.ToLower(page.Text), 1)
	bothRuns, gotRuns, wantRuns := overlap(text, page.Text, 4)
	if got+want == 0 {
		both, got, want = 1, 1, 1
	}
	for _, name := range []string{page.Type, allTypes} {
		if r.byType[name] == nil {
			r.byType[name] = new(tally)
		}
		t := r.byType[name]
		t.f1.add(2*both, got+want)
		t.precision.add(both, got)
		t.recall.add(both, want)
		t.runPrecision.add(bothRuns, gotRuns)
		t.runRecall.add(bothRuns, wantRuns)
	}
}

func overlap(text, truth string, n int) (both, got, want int) {
	wanted := Runs(Words(truth), n)
	for run, count := range Runs(Words(text), n) {
		both, got = both+min(count, wanted[run]), got+count
	}
	for _, count := range wanted {
		want += count
	}
	return both, got, want
}

// F1 returns the mean, over all pages, of the F1 on bags of words. It is WCXB's measure.
func (r *Report) F1() float64 { return r.byType[allTypes].f1.value() }

// Print writes a table. Its last column is the F1 of mean precision and mean recall on runs of four words.
func (r *Report) Print(w io.Writer) {
	fmt.Fprintf(w, "%-14s %5s %7s %9s %7s %9s\n", "type", "pages", "F1", "precision", "recall", "4-gram F1")
	for _, name := range slices.Sorted(maps.Keys(r.byType)) {
		t := r.byType[name]
		precision, recall := t.runPrecision.value(), t.runRecall.value()
		fmt.Fprintf(w, "%-14s %5.0f %7.3f %9.3f %7.3f %9.3f\n", name, t.f1.count, t.f1.value(),
			t.precision.value(), t.recall.value(), 2*precision*recall/max(precision+recall, 1e-9))
	}
}
