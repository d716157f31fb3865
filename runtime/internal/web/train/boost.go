package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/skrun/skrun/runtime/internal/web/score"
)

const (
	bins         = 32   // the most distinct thresholds of a column, plus one
	rowsPerTree  = 60e3 // about how many rows each tree is grown on, drawn by the size of their error
	columnShare  = 0.4  // of the columns, how many each tree may use
	leafPenalty  = 2.0  // L2, in units of one page's weight
	minLeafCurve = 0.3  // the least second derivative that a leaf may rest on
)

// A booster grows a forest by gradient boosting on histograms, for the logistic loss.
type booster struct {
	rows       [][score.Columns]uint8 // binned
	thresholds [][]float32            // by column
	labels     []float32
	weights    []float32
	random     *rand.Rand
}

// A gradient is the first and second derivatives of the loss, for a row or summed over many.
type gradient struct{ slope, curve float32 }

func (g *gradient) add(part gradient) { g.slope, g.curve = g.slope+part.slope, g.curve+part.curve }

func (g *gradient) minus(part gradient) gradient {
	return gradient{g.slope - part.slope, g.curve - part.curve}
}

// A draw is a row that a tree is grown on.
type draw struct {
	row int32
	gradient
}

type histogram [][bins]gradient // by chosen column

// boost learns a forest that reads the first columns of the samples' rows.
func boost(samples []*sample, columns, trees int, rate float32, random *rand.Rand) score.Forest {
	b := booster{random: random}
	b.bin(samples, columns)
	logOdds := make([]float32, len(b.rows))
	forest := make(score.Forest, trees)
	for t := range forest {
		chosen := random.Perm(columns)[:int(columnShare*float64(columns))]
		slices.Sort(chosen)
		g := grower{booster: &b, tree: &forest[t], rate: rate, columns: chosen}
		draws := b.draw(logOdds)
		g.grow(1, draws, g.histogram(draws))
		for i := range b.rows {
			at := 1
			for range score.Depth {
				right := 0
				if b.rows[i][g.tree.Column[at]] > g.cuts[at] {
					right = 1
				}
				at = 2*at + right
			}
			logOdds[i] += g.tree.Leaf[at-1<<score.Depth]
		}
	}
	return forest
}

// bin replaces each value by its rank among thresholds that split the weight evenly.
func (b *booster) bin(samples []*sample, columns int) {
	var picked []*score.Row
	for _, s := range samples {
		b.labels, b.weights = append(b.labels, s.labels...), append(b.weights, s.weights...)
		for i, weight := range s.weights {
			if b.random.Float32() < 0.02+5*weight {
				picked = append(picked, &s.features.Rows[i])
			}
		}
	}
	b.thresholds = make([][]float32, columns)
	values := make([]float32, len(picked))
	for c := 0; c < columns && len(picked) > 0; c++ {
		for i, row := range picked {
			values[i] = row[c]
		}
		slices.Sort(values)
		for k := range bins - 1 {
			b.thresholds[c] = append(b.thresholds[c], values[(2*k+1)*len(values)/(2*bins-2)])
		}
		if distinct := slices.Compact(values); len(distinct) < bins {
			b.thresholds[c] = slices.Clone(distinct)
		}
		b.thresholds[c] = slices.Compact(b.thresholds[c])
	}
	b.rows = make([][score.Columns]uint8, 0, len(b.labels))
	for _, s := range samples {
		for i := range s.features.Rows {
			var row [score.Columns]uint8
			for c, thresholds := range b.thresholds {
				rank, _ := slices.BinarySearch(thresholds, s.features.Rows[i][c])
				row[c] = uint8(rank)
			}
			b.rows = append(b.rows, row)
		}
	}
}

// draw samples rows in proportion to their gradients, and scales them so that sums stay unbiased.
func (b *booster) draw(logOdds []float32) []draw {
	all, total := make([]gradient, len(logOdds)), float32(0)
	size := func(g gradient) float32 { return max(g.slope, -g.slope) + g.curve }
	for i := range all {
		p := score.Chance(logOdds[i])
		all[i] = gradient{b.weights[i] * (p - b.labels[i]), b.weights[i] * p * (1 - p)}
		total += size(all[i])
	}
	draws := make([]draw, 0, rowsPerTree)
	for i, g := range all {
		if chance := min(size(g)/total*rowsPerTree, 0.7); b.random.Float32() < chance {
			draws = append(draws, draw{int32(i), gradient{g.slope / chance, g.curve / chance}})
		}
	}
	return draws
}

// A grower grows one tree.
type grower struct {
	*booster
	tree    *score.Tree
	cuts    [1 << score.Depth]uint8 // the tree's thresholds, as bins
	columns []int
	rate    float32
}

func (g *grower) histogram(draws []draw) histogram {
	h := make(histogram, len(g.columns))
	for _, d := range draws {
		row := &g.rows[d.row]
		for k, c := range g.columns {
			h[k][row[c]%bins].add(d.gradient)
		}
	}
	return h
}

func (g *grower) grow(at int, draws []draw, h histogram) {
	var total gradient
	for _, d := range draws {
		total.add(d.gradient)
	}
	if at >= 1<<score.Depth {
		g.tree.Leaf[at-1<<score.Depth] = -g.rate * total.slope / (total.curve + leafPenalty)
		return
	}
	g.split(at, total, h)
	left := 0
	for i, d := range draws {
		if g.rows[d.row][g.tree.Column[at]] <= g.cuts[at] {
			draws[i], draws[left] = draws[left], d
			left++
		}
	}
	sides, histograms := [2][]draw{draws[:left], draws[left:]}, [2]histogram{h, h}
	if 2*at < 1<<score.Depth {
		// Only the smaller side is counted: the other is what remains.
		small := 0
		if 2*left > len(draws) {
			small = 1
		}
		histograms[small] = g.histogram(sides[small])
		for k := range h {
			for bin, part := range histograms[small][k] {
				h[k][bin] = h[k][bin].minus(part)
			}
		}
	}
	g.grow(2*at, sides[0], histograms[0])
	g.grow(2*at+1, sides[1], histograms[1])
}

// split chooses a node's column and threshold. Where no split gains, every row goes left.
func (g *grower) split(at int, total gradient, h histogram) {
	worth := func(s gradient) float32 { return s.slope * s.slope / (s.curve + leafPenalty) }
	best := worth(total)
	g.tree.Threshold[at], g.cuts[at] = math.MaxFloat32, bins
	for k, c := range g.columns {
		var left gradient
		for bin, threshold := range g.thresholds[c] {
			left.add(h[k][bin])
			right := total.minus(left)
			if gain := worth(left) + worth(right); gain > best && min(left.curve, right.curve) >= minLeafCurve {
				best = gain
				g.tree.Column[at], g.tree.Threshold[at], g.cuts[at] = uint8(c), threshold, uint8(bin)
			}
		}
	}
}
