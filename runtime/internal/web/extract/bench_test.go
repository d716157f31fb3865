package extract_test

import (
	"os"
	"testing"

	"github.com/skrun/skrun/runtime/internal/web/corpus"
	"github.com/skrun/skrun/runtime/internal/web/extract"
)

// BenchmarkPage reads one page an operation: the samples in turn, or the pages of the corpus that SKRUN_CORPUS names.
func BenchmarkPage(b *testing.B) {
	var sources []string
	if folder := os.Getenv("SKRUN_CORPUS"); folder != "" {
		pages, err := corpus.Load(folder)
		if err != nil {
			b.Fatal(err)
		}
		for _, page := range pages {
			sources = append(sources, page.HTML)
		}
	} else {
		for _, source := range samplePages() {
			sources = append(sources, source)
		}
	}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		extract.Page(sources[i%len(sources)], extract.Options{URL: pageURL})
	}
}
