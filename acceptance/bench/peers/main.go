// Command peers compares the web reader with other extractors. It is a module of its own, so that
// they stay out of the product's go.mod.
//
//	go run -C acceptance/bench/peers . -corpus FOLDER [-only f1|cpu] [-every N]
//
// The folder's layout is that of runtime/internal/web/corpus.
package main

import (
	"errors"
	"flag"
	"fmt"
	"net/url"
	"os"
	"strings"

	readability "codeberg.org/readeck/go-readability/v2"
	"github.com/markusmobius/go-trafilatura"
	"golang.org/x/net/html"

	"github.com/skrun/skrun/runtime/internal/web/corpus"
)

func main() {
	if folder := os.Getenv(siteVariable); folder != "" {
		exitOn(serveSite(folder))
		return
	}
	folder := flag.String("corpus", "", "the `folder` with pages.jsonl and html/")
	only := flag.String("only", "", "run one part: f1 or cpu")
	rounds := flag.Int("rounds", 3, "how often to time each contender; the least time counts")
	every := flag.Int("every", 1, "take only one page in this `many`")
	flag.Parse()
	if *folder == "" || *only != "" && *only != "f1" && *only != "cpu" {
		exitOn(errors.New("give -corpus FOLDER, and at will -only f1 or -only cpu"))
	}
	pages, err := corpus.Load(*folder)
	exitOn(err)
	pages = sample(pages, max(*every, 1))
	if *only != "cpu" {
		compareText(pages)
	}
	if *only != "f1" {
		exitOn(compareCPU(*folder, pages, max(*rounds, 1)))
	}
}

// sample returns pages at even steps, so that each type of page keeps its share.
func sample(pages []corpus.Page, step int) (taken []corpus.Page) {
	for i := 0; i < len(pages); i += step {
		taken = append(taken, pages[i])
	}
	return taken
}

func exitOn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "peers:", err)
		os.Exit(1)
	}
}

// compareText scores the peers. The reader is left out: its model may have learned from these
// pages, so its own figure comes from the trainer's cross-validation.
func compareText(pages []corpus.Page) {
	for _, peer := range []struct {
		name string
		text func(corpus.Page) string
	}{
		{"go-trafilatura", withTrafilatura(false)},
		{"go-trafilatura with its fallback extractors", withTrafilatura(true)},
		{"go-readability", withReadability},
	} {
		var report corpus.Report
		for _, page := range pages {
			report.Add(page, peer.text(page))
		}
		fmt.Println(peer.name)
		report.Print(os.Stdout)
		fmt.Println()
	}
}

func address(page corpus.Page) *url.URL {
	if u, err := url.Parse(page.URL); err == nil {
		return u
	}
	return &url.URL{}
}

// A peer that fails on a page has extracted nothing from it.

func withTrafilatura(fallback bool) func(corpus.Page) string {
	return func(page corpus.Page) string {
		options := trafilatura.Options{OriginalURL: address(page), EnableFallback: fallback}
		result, err := trafilatura.Extract(strings.NewReader(page.HTML), options)
		if err != nil {
			return ""
		}
		return result.ContentText
	}
}

// withReadability takes that library's fastest route: no charset detection, and no copy of the tree.
func withReadability(page corpus.Page) string {
	doc, err := html.Parse(strings.NewReader(page.HTML))
	if err != nil {
		return ""
	}
	var text strings.Builder
	parser := readability.NewParser()
	article, err := parser.ParseAndMutate(doc, address(page))
	if err != nil || article.RenderText(&text) != nil {
		return ""
	}
	return text.String()
}
