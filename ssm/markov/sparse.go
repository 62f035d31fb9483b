package markov

import (
	"iter"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/parallel"
)

// runs is a transition matrix less its long stretches of zeros.
type runs struct {
	rows  [][]run
	parts []int // the rows at which a thread's work on a product starts, and the end
	cost  int   // of a product with a vector, in about nanoseconds
}

// run is neighbours in a row, from a column on.
type run struct {
	first  int
	values []float64
}

// worthSkipping is how many zeros end a run.
const worthSkipping = 8

func runsOf(p *mat.Dense) *runs {
	r := &runs{rows: make([][]run, p.RawMatrix().Rows), parts: []int{0}}
	eachRow(p, func(i int, row []float64) {
		for first := slices.IndexFunc(row, positive); first < len(row); {
			end := first + 1
			for j := end; j < len(row) && j < end+worthSkipping; j++ {
				if row[j] > 0 {
					end = j + 1
				}
			}
			r.rows[i] = append(r.rows[i], run{first, row[first:end]})
			for first = end; first < len(row) && row[first] == 0; {
				first++
			}
		}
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

// after returns the distribution that follows x.
func (r *runs) after(x []float64) []float64 {
	sums := make([][]float64, len(r.parts)-1)
	parallel.Each(len(sums), func(part int) {
		sums[part] = make([]float64, len(x))
		for i := r.parts[part]; i < r.parts[part+1]; i++ {
			for _, run := range r.rows[i] {
				floats.AddScaled(sums[part][run.first:][:len(run.values)], x[i], run.values)
			}
		}
	})
	for _, sum := range sums[1:] {
		floats.Add(sums[0], sum)
	}
	normalise(sums[0])
	return sums[0]
}
