package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/skrun/skrun/runtime/internal/web/blocks"
	"github.com/skrun/skrun/runtime/internal/web/corpus"
	"github.com/skrun/skrun/runtime/internal/web/dom"
	"github.com/skrun/skrun/runtime/internal/web/extract"
	"github.com/skrun/skrun/runtime/internal/web/score"
)

// A sample is a page of the corpus, with how much of each block is in its true text.
type sample struct {
	corpus.Page
	site            string
	page            *blocks.Page
	features        *score.Features
	labels, weights []float32
	names, texts    []bag
}

func newSample(entry corpus.Page) *sample {
	page := extract.Visible(dom.Parse(entry.HTML))
	s := &sample{Page: entry, site: entry.Site(), page: page, features: score.Describe(page)}
	s.label()
	s.weigh()
	s.collectBags()
	return s
}

// label marks the words of the page that lie in a run that the true text also has, and the
// blocks that are a whole line of it.
func (s *sample) label() {
	const run = 4
	truth, lines := corpus.Words(strings.ToLower(s.Text)), map[string]int{}
	runs := corpus.Runs(truth, run)
	for line := range strings.Lines(strings.ToLower(s.Text)) {
		lines[strings.Join(corpus.Words(line), " ")]++
	}
	var words []string
	starts := []int{0}
	for i := range s.page.Blocks {
		text := s.page.AppendText(nil, &s.page.Blocks[i], math.MaxInt32)
		words = append(words, corpus.Words(strings.ToLower(string(text)))...)
		starts = append(starts, len(words))
	}
	covered := make([]float32, len(words))
	for i := 0; i+run <= len(words); i++ {
		if runs[strings.Join(words[i:i+run], " ")] > 0 {
			copy(covered[i:], []float32{1, 1, 1, 1})
		}
	}
	s.labels = make([]float32, len(s.page.Blocks))
	copies := map[string][]int{}
	for i := range s.labels {
		for _, c := range covered[starts[i]:starts[i+1]] {
			s.labels[i] += c / float32(starts[i+1]-starts[i])
		}
		if text := strings.Join(words[starts[i]:starts[i+1]], " "); text != "" {
			if lines[text] > 0 {
				s.labels[i] = 1
			}
			copies[text] = append(copies[text], i)
		}
	}
	s.dropCopies(copies, " "+strings.Join(truth, " ")+" ")
}

// dropCopies deals with text that the page has more often than the true text does. The copies
// with the most content around them keep their label.
func (s *sample) dropCopies(copies map[string][]int, truth string) {
	before := slices.Clone(s.labels)
	support := func(i int) (sum int) {
		for j := max(i-2, 0); j < min(i+3, len(before)); j++ {
			sum += int(before[j] * float32(min(s.page.Blocks[j].Words, 30)))
		}
		return sum
	}
	for text, places := range copies {
		if len(places) < 2 || !slices.ContainsFunc(places, func(i int) bool { return before[i] > 0 }) {
			continue
		}
		slices.SortStableFunc(places, func(a, b int) int { return support(b) - support(a) })
		for _, i := range places[min(max(strings.Count(truth, " "+text+" "), 1), len(places)):] {
			s.labels[i] = 0
		}
	}
}

// weigh gives each block about the weight that it has in its page's F1.
func (s *sample) weigh() {
	var content, total float32
	for i, b := range s.page.Blocks {
		content += s.labels[i] * float32(b.Words)
	}
	s.weights = make([]float32, len(s.labels))
	for i, b := range s.page.Blocks {
		s.weights[i] = (float32(b.Words) + 1) / (content + float32(b.Words) + 30)
		total += s.weights[i]
	}
	// A page whose true text is mostly not in its HTML says little about the blocks that are.
	trust := min(1, 1.5*content/float32(len(corpus.Words(s.Text))+1))
	for i := range s.weights {
		s.weights[i] *= 2 * trust * trust / float32(math.Sqrt(float64(max(total, 1))))
	}
}

func (s *sample) collectBags() {
	nodes := s.page.Doc.Nodes
	content := make([]float32, len(nodes))
	var texts, names []bag
	for i, b := range s.page.Blocks {
		content[b.Node] += s.labels[i] * float32(b.Words)
		texts = append(texts, bag{s.features.Texts[i], s.labels[i], min(1, 0.2+30*s.weights[i])})
	}
	for i := len(nodes) - 1; i > 0; i-- {
		content[nodes[i].Parent] += content[i]
	}
	for _, name := range s.features.Names {
		words := float32(s.page.Words[name.Node])
		names = append(names, bag{name.Terms, content[name.Node] / words, min(1, 0.2+words/50)})
	}
	s.texts, s.names = merge(texts), merge(names)
}

// merge makes one bag of those with the same terms, so that a page has one vote on each.
func merge(bags []bag) []bag {
	var merged []bag
	var totals []float32
	index := map[string]int{}
	for _, b := range bags {
		key := fmt.Sprint(b.terms)
		i, ok := index[key]
		if !ok {
			i, index[key] = len(merged), len(merged)
			merged, totals = append(merged, bag{terms: b.terms}), append(totals, 0)
		}
		totals[i] += b.weight
		merged[i].label += (b.label - merged[i].label) * b.weight / totals[i]
		merged[i].weight = min(1, totals[i])
	}
	return merged
}
