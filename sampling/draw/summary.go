package draw

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/parallel"
)

// Summary has an entry for each element of a draw.
type Summary struct {
	Mean, SD, Min, Max []float64
	Infinities         int // among all the numbers
}

// byBlocks returns what a task makes of each block of rows. The blocks are fixed, and so is the order of sums.
func byBlocks[T any](draws []float64, dim int, task func(rows []float64) T) []T {
	const cached, fewestRows = 1 << 15, 256
	blocks := slices.Collect(slices.Chunk(draws, max(cached/dim, fewestRows)*dim))
	results := make([]T, len(blocks))
	parallel.Each(len(blocks), func(i int) { results[i] = task(blocks[i]) })
	return results
}

// byColumns returns what a task makes of each column of each block, as [block][column]. A column is every dim-th number from the first.
func byColumns[T any](draws []float64, dim int, task func(column []float64, d int) T) [][]T {
	return byBlocks(draws, dim, func(rows []float64) (results []T) {
		for d := range dim {
			results = append(results, task(rows[d:], d))
		}
		return results
	})
}

func countInfinities(draws []float64) (count int) {
	for _, some := range byBlocks(draws, 1, func(rows []float64) int {
		if numeric.Finite(floats.Sum(rows)) {
			return 0
		}
		return floats.Count(func(x float64) bool { return math.IsInf(x, 0) }, rows)
	}) {
		count += some
	}
	return count
}

// summarise takes sums from the first draw, which keeps the digits of a narrow spread far from 0.
func summarise(draws []float64, dim int) Summary {
	type part struct{ shift, least, most float64 }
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
		}
		return p
	}) {
		for d, p := range block {
			s.Mean[d] += p.shift
			s.Min[d], s.Max[d] = min(s.Min[d], p.least), max(s.Max[d], p.most)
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
