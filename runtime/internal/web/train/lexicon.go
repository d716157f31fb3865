package main

import (
	"math"
	"math/rand/v2"

	"github.com/skrun/skrun/runtime/internal/web/score"
)

// A bag is the terms of a name or a text, with how much of what it stood for was content.
type bag struct {
	terms         []score.Term
	label, weight float32
}

// learnLexicon fits a logistic regression by AdaGrad. A term of fewer than minSites sites gets no
// weight, since it could only describe the sites of the corpus.
func learnLexicon(samples []*sample, bagsOf func(*sample) []bag, random *rand.Rand) *score.Lexicon {
	const minSites, passes, rate, damping = 3, 3, 0.4, 0.5
	const size = len(score.Lexicon{})
	var bags []bag
	var sites [size]int
	var lastSite [size]string
	for _, s := range samples { // in order of site
		for _, b := range bagsOf(s) {
			bags = append(bags, b)
			for _, t := range b.terms {
				if lastSite[t] != s.site {
					lastSite[t] = s.site
					sites[t]++
				}
			}
		}
	}
	var weights, squares [size]float32
	for range passes {
		random.Shuffle(len(bags), func(i, j int) { bags[i], bags[j] = bags[j], bags[i] })
		for _, b := range bags {
			sum, share := float32(0), score.TermShare(len(b.terms))
			for _, t := range b.terms {
				sum += weights[t]
			}
			slope := (score.Chance(sum*share) - b.label) * b.weight * share
			for _, t := range b.terms {
				if sites[t] >= minSites {
					squares[t] += slope * slope
					weights[t] -= rate * slope / float32(math.Sqrt(float64(squares[t]+damping)))
				}
			}
		}
	}
	var lexicon score.Lexicon
	for t, weight := range weights {
		lexicon[t] = int8(max(-127, min(127, math.Round(float64(weight*score.LexiconScale)))))
	}
	return &lexicon
}
