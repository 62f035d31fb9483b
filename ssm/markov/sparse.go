package markov

import (
	"context"
	"iter"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/parallel"
)

// runs is a transition matrix less its long stretches of zeros.
type runs struct {
	whole  *mat.Dense
	rows   [][]run
	scales []float64 // take away the slack that Check allows in each row's sum
	parts  []int     // the rows at which a thread's work on a product starts, and the end
	cost   int       // of a product with a vector, in about nanoseconds
}

// run is neighbours in a row, from a column on.
type run struct {
	first  int
	values []float64
}

// worthSkipping is how many zeros end a run.
const worthSkipping = 8

func runsOf(p *mat.Dense) *runs {
	n := p.RawMatrix().Rows
	r := &runs{whole: p, rows: make([][]run, n), scales: make([]float64, n), parts: []int{0}}
	eachRow(p, func(i int, row []float64) {
		r.rows[i] = runsIn(row)
		r.scales[i] = 1 / sumOfRuns(r.rows[i])
	})
	for i, row := range r.rows {
		for _, run := range row {
			r.cost += 3 + len(run.values)/worthSkipping
		}
		if r.cost > len(r.parts)*16*max(len(r.rows), 1024) || i+1 == len(r.rows) {
			r.parts = append(r.parts, i+1)
		}
	}
	return r
}

// runsIn steps over a stretch of a row by looking at its far end.
func runsIn(row []float64) (all []run) {
	for end := 0; ; {
		first := end
		for first+4 <= len(row) && row[first]+row[first+1]+(row[first+2]+row[first+3]) == 0 {
			first += 4
		}
		for first < len(row) && row[first] == 0 {
			first++
		}
		if first == len(row) {
			return all
		}
		end = first + 1
		for j := min(end+worthSkipping, len(row)) - 1; j >= end; j-- {
			if row[j] > 0 {
				end, j = j+1, min(j+1+worthSkipping, len(row))
			}
		}
		all = append(all, run{first, row[first:end]})
	}
}

func sumOfRuns(row []run) (sum float64) {
	for _, run := range row {
		sum += floats.Sum(run.values)
	}
	return sum
}

func (r *runs) tiled() (*tiled, error) {
	return tiledFrom(len(r.rows), func(i int) []run { return r.rows[i] })
}

// links visits the states that can follow one.
func (r *runs) links(i int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, run := range r.rows[i] {
			for j, x := range run.values {
				if x > 0 && !yield(run.first+j) {
					return
				}
			}
		}
	}
}

// stepper returns the quickest product with a vector, for that many steps.
func (r *runs) stepper(steps int) vectorProduct {
	const compiling = 100_000 // nanoseconds
	if n := len(r.rows); hasVectors && n > small && r.cost > n*n/(2*worthSkipping) && steps > compiling/r.cost {
		return denseProduct(r.whole)
	}
	return r.sparseProduct
}

func (r *runs) sparseProduct(ctx context.Context, x []float64) ([]float64, error) {
	sums := make([][]float64, len(r.parts)-1)
	parallel.Each(len(sums), func(part int) {
		sums[part] = make([]float64, len(x))
		for i := r.parts[part]; i < r.parts[part+1]; i++ {
			for _, run := range r.rows[i] {
				floats.AddScaled(sums[part][run.first:][:len(run.values)], x[i], run.values)
			}
		}
	})
	return sumOf(sums), ctx.Err()
}
