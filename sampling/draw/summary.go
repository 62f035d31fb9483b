package draw

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/internal/parallel"
)

// Summary has an entry for each element of a draw.
type Summary struct {
	Mean, SD, Min, Max []float64
	Infinities         int // among all the numbers
}

// byColumns returns what a task makes of each column of each block of rows, as [block][column].
// A column is every dim-th number from the first. The blocks are fixed, and so is the order of sums.
func byColumns[T any](draws []float64, dim int, task func(column []float64, d int) T) [][]T {
	const cached, fewestRows = 1 << 15, 256
	blocks := slices.Collect(slices.Chunk(draws, max(cached/dim, fewestRows)*dim))
	results := make([][]T, len(blocks))
	parallel.Each(len(blocks), func(i int) {
		for d := range dim {
			results[i] = append(results[i], task(blocks[i][d:], d))
		}
	})
	return results
}

// summarise takes sums from the first draw, which keeps the digits of a narrow spread far from 0.
func summarise(draws []float64, dim int) Summary {
	type part struct {
		shift, least, most float64
		infinities         int
	}
	share, first := float64(dim)/float64(len(draws)), draws[:dim]
	s := Summary{Mean: make([]float64, dim), SD: make([]float64, dim), Min: slices.Clone(first), Max: slices.Clone(first)}
	for _, block := range byColumns(draws, dim, func(column []float64, d int) part {
		p := part{least: first[d], most: first[d]}
		for i := 0; i < len(column); i += dim {
			x := column[i]
			p.shift += (x - first[d]) * share
			if x < p.least {
				p.least = x
			} else if x > p.most {
				p.most = x
			}
			if math.IsInf(x, 0) {
				p.infinities++
			}
		}
		return p
	}) {
		for d, p := range block {
			s.Mean[d] += p.shift
			s.Min[d], s.Max[d] = min(s.Min[d], p.least), max(s.Max[d], p.most)
			s.Infinities += p.infinities
		}
	}
	floats.Add(s.Mean, first)
	scale := func(d int) float64 { return 1 / max(s.Max[d]-s.Min[d], 0x1p-1000) } // so that no square overflows
	for _, squares := range byColumns(draws, dim, func(column []float64, d int) (sum float64) {
		for i, scale := 0, scale(d); i < len(column); i += dim {
			z := (column[i] - s.Mean[d]) * scale
			sum += z * z
		}
		return sum
	}) {
		floats.Add(s.SD, squares)
	}
	for d := range dim {
		s.SD[d] = math.Sqrt(s.SD[d]/float64(len(draws)/dim-1)) / scale(d)
	}
	return s
}
