// Command train learns the web reader's content model from a corpus, or cross-validates it.
//
//	go run ./runtime/internal/web/train -corpus FOLDER -out runtime/internal/web/score/model.bin
//	go run ./runtime/internal/web/train -corpus FOLDER -folds 5
//
// The folder's layout is that of package corpus. The same corpus and seed give the same model.
package main

import (
	"errors"
	"flag"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"github.com/skrun/skrun/runtime/internal/web/blocks"
	"github.com/skrun/skrun/runtime/internal/web/corpus"
	"github.com/skrun/skrun/runtime/internal/web/extract"
	"github.com/skrun/skrun/runtime/internal/web/score"
)

const (
	firstTrees, firstRate   = 80, 0.15
	secondTrees, secondRate = 120, 0.08
	innerFolds              = 3
)

func main() {
	folder := flag.String("corpus", "", "the `folder` with pages.jsonl and html/")
	out := flag.String("out", "", "learn from all pages, and write the model to this `file`")
	folds := flag.Int("folds", 0, "cross-validate in this many folds, split by site")
	seed := flag.Uint64("seed", 1, "the seed of all sampling, and of the split")
	flag.Parse()
	if err := run(*folder, *out, *folds, *seed); err != nil {
		fmt.Fprintln(os.Stderr, "train:", err)
		os.Exit(1)
	}
}

func run(folder, out string, folds int, seed uint64) error {
	if folder == "" || out == "" && folds < 2 {
		return errors.New("give -corpus, and -out or -folds (2 or more)")
	}
	samples, err := load(folder)
	if err != nil {
		return err
	}
	if folds >= 2 {
		crossValidate(samples, folds, seed).Print(os.Stdout)
	}
	if out == "" {
		return nil
	}
	file, err := train(samples, seed).MarshalBinary()
	if err != nil {
		return err
	}
	return os.WriteFile(out, file, 0o644)
}

// load returns the corpus in order of site.
func load(folder string) ([]*sample, error) {
	pages, err := corpus.Load(folder)
	if err != nil {
		return nil, err
	}
	samples := make([]*sample, len(pages))
	for i, page := range pages {
		samples[i] = newSample(page)
	}
	slices.SortStableFunc(samples, func(a, b *sample) int { return strings.Compare(a.site, b.site) })
	return samples, nil
}

// split parts the samples into one fold and the rest. No site is on both sides.
func split(samples []*sample, fold, folds int, salt uint64) (held, rest []*sample) {
	for _, s := range samples {
		h := fnv.New64a()
		h.Write([]byte(s.site))
		if rand.New(rand.NewPCG(h.Sum64(), salt)).IntN(folds) == fold {
			held = append(held, s)
		} else {
			rest = append(rest, s)
		}
	}
	return held, rest
}

// train learns each stage from what the stage before says of sites that it has not seen, as will be so in use.
func train(samples []*sample, seed uint64) *score.Model {
	random := rand.New(rand.NewPCG(seed, 0))
	lexicons := func(from []*sample) (names, words *score.Lexicon) {
		return learnLexicon(from, func(s *sample) []bag { return s.names }, random),
			learnLexicon(from, func(s *sample) []bag { return s.texts }, random)
	}
	for fold := range 2 * innerFolds {
		held, rest := split(samples, fold, 2*innerFolds, ^seed)
		names, words := lexicons(rest)
		for _, s := range held {
			s.features.Weigh(names, words)
		}
	}
	for fold := range innerFolds {
		held, rest := split(samples, fold, innerFolds, ^seed)
		first := boost(rest, score.ContextFrom, firstTrees, firstRate, random)
		for _, s := range held {
			s.features.AddContext(first.Predict(s.features.Rows))
		}
	}
	names, words := lexicons(samples)
	return &score.Model{
		Names:  *names,
		Words:  *words,
		First:  boost(samples, score.ContextFrom, firstTrees, firstRate, random),
		Second: boost(samples, score.Columns, secondTrees, secondRate, random),
	}
}

// crossValidate scores the reader's plain text, fixed rules included, on each fold with a model learned from
// the others.
func crossValidate(samples []*sample, folds int, seed uint64) *corpus.Report {
	var report corpus.Report
	for fold := range folds {
		held, rest := split(samples, fold, folds, seed)
		model := train(rest, seed)
		for _, s := range held {
			report.Add(s.Page, s.page.Write(extract.MainContent(s.page, model), blocks.Format{Plain: true}))
		}
	}
	return &report
}
