// Package score estimates, for each block of a page, the chance that it is main content.
//
// Two lexicons weigh the names in the markup and the words in the text. A first forest of
// boosted trees scores each block from those and from its shape and place; a second revises
// that score in the light of the scores around it.
//
// The model in model.bin was learned by ../train from the development split of WCXB
// (Murrough Foley, 2026, CC BY 4.0).
package score

import (
	"bytes"
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/skrun/skrun/runtime/internal/web/blocks"
)

//go:embed model.bin
var learned []byte

// Learned returns the built-in model, which is decoded on first use.
var Learned = sync.OnceValue(func() *Model {
	m := new(Model)
	if err := m.UnmarshalBinary(learned); err != nil {
		panic(err)
	}
	return m
})

// A Model is all that is learned.
type Model struct {
	Names, Words  Lexicon
	First, Second Forest
}

// Score returns, for each block, the chance that it is main content.
func (m *Model) Score(page *blocks.Page) []float32 {
	features := Describe(page)
	features.Weigh(&m.Names, &m.Words)
	scores := m.First.Predict(features.Rows)
	features.AddContext(scores)
	// Most blocks are menu entries, whose score no context would lift far enough to matter.
	const hopeless = 0.02
	for i, score := range scores {
		if score > hopeless {
			scores[i] = m.Second.chance(&features.Rows[i])
		}
	}
	return scores
}

// A Lexicon holds a weight for each term, in units of 1/LexiconScale of a log-odds.
type Lexicon [1 << 15]int8

// LexiconScale is how many steps of a weight make one log-odds.
const LexiconScale = 32

// A Term is a hashed word: an index into a Lexicon.
type Term uint16

// Weigh returns the log-odds that a bag of terms gives.
func (l *Lexicon) Weigh(terms []Term) float32 {
	sum := 0
	for _, t := range terms {
		sum += int(l[t])
	}
	return float32(sum) / LexiconScale * TermShare(len(terms))
}

// TermShare is what each term counts for in a bag of n.
func TermShare(n int) float32 { return 1 / float32(math.Sqrt(float64(max(n, 1)))) }

// Depth is the number of splits on each path through a tree.
const Depth = 6

const leaves, treesAtOnce = 1 << Depth, 4

// A Tree is complete, and stored like a heap: the children of split i are 2i and 2i+1, from 1.
type Tree struct {
	Column    [leaves]uint8
	Threshold [leaves]float32 // a greater value goes right
	Leaf      [leaves]float32
}

// A Forest is trees whose leaves add up to a log-odds.
type Forest []Tree

// Predict returns the chance that the forest gives each row.
func (f Forest) Predict(rows []Row) []float32 {
	scores := make([]float32, len(rows))
	for i := range rows {
		scores[i] = f.chance(&rows[i])
	}
	return scores
}

func (f Forest) chance(row *Row) float32 {
	sum := float32(0)
	// Trees are walked together, so that one's loads fill another's waits.
	for t := 0; t < len(f); t += treesAtOnce {
		trees := (*[treesAtOnce]Tree)(f[t:])
		var a, b, c, d uint = 1, 1, 1, 1
		for range Depth {
			a, b, c, d = trees[0].step(row, a), trees[1].step(row, b), trees[2].step(row, c), trees[3].step(row, d)
		}
		sum += trees[0].Leaf[a%leaves] + trees[1].Leaf[b%leaves] + trees[2].Leaf[c%leaves] + trees[3].Leaf[d%leaves]
	}
	return Chance(sum)
}

func (t *Tree) step(row *Row, at uint) uint {
	var right uint
	at %= leaves // This changes nothing, and spares the checks of the two indexes.
	if row[t.Column[at]] > t.Threshold[at] {
		right = 1
	}
	return 2*at + right
}

// Chance turns a log-odds into a probability.
func Chance(logOdds float32) float32 { return float32(1 / (1 + math.Exp(-float64(logOdds)))) }

// MarshalBinary gives the content of model.bin.
func (m *Model) MarshalBinary() ([]byte, error) {
	if len(m.First)%treesAtOnce != 0 || len(m.Second)%treesAtOnce != 0 {
		return nil, fmt.Errorf("the trees of a forest must come in groups of %d", treesAtOnce)
	}
	var file bytes.Buffer
	err := binary.Write(&file, binary.LittleEndian, [2]uint16{uint16(len(m.First)), uint16(len(m.Second))})
	for _, part := range []any{m.Names[:], m.Words[:], m.First, m.Second} {
		err = errors.Join(err, binary.Write(&file, binary.LittleEndian, part))
	}
	return file.Bytes(), err
}

// UnmarshalBinary reads what MarshalBinary wrote.
func (m *Model) UnmarshalBinary(data []byte) error {
	file := bytes.NewReader(data)
	var trees [2]uint16
	err := binary.Read(file, binary.LittleEndian, &trees)
	m.First, m.Second = make(Forest, trees[0]), make(Forest, trees[1])
	for _, part := range []any{m.Names[:], m.Words[:], m.First, m.Second} {
		err = errors.Join(err, binary.Read(file, binary.LittleEndian, part))
	}
	if err != nil {
		return fmt.Errorf("decode the content model: %w", err)
	}
	return nil
}
