package markov

import (
	"iter"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels/cpu"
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

// band is the rows of a dense matrix that a product takes in one pass over its sums.
const band = 8

// worthSkipping is how many zeros end a run.
const worthSkipping = 8

func runsOf(p *mat.Dense) *runs {
	n := p.RawMatrix().Rows
	r := &runs{whole: p, rows: make([][]run, n), scales: make([]float64, n), parts: []int{0}}
	eachRow(p, func(i int, row []float64) {
		r.rows[i] = runsIn(row)
		r.scales[i] = 1 / sumOfRuns(r.rows[i])
	})
	partCost := 16 * max(n, 1024) // which repays waking a thread, and adding its sums
	for i, row := range r.rows {
		for _, run := range row {
			r.cost += 3 + len(run.values)/worthSkipping
		}
		if (i+1)%band == 0 && r.cost > len(r.parts)*partCost || i+1 == n {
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

// vectorProduct returns x times the matrix. It serves one goroutine at a time.
type vectorProduct func(x []float64) []float64

// stepper returns the quickest product with a vector, for that many steps.
func (r *runs) stepper(steps int) vectorProduct {
	const compiling = 100_000 // nanoseconds
	n, raw := len(r.rows), r.whole.RawMatrix()
	if r.cost <= n*n/(2*worthSkipping) || steps <= compiling/r.cost {
		return r.byParts(r.addRows)
	}
	dense := cpu.NewProduct(1, band, n, raw.Stride)
	return r.byParts(func(sum, x []float64, from, to int) {
		// The product would read past the end of the last row.
		for ; from+band <= min(to, n-1); from += band {
			dense.MulAdd(sum, x[from:], raw.Data[from*raw.Stride:], sum)
		}
		r.addRows(sum, x, from, to)
	})
}

// addRows adds some rows to a sum, each times its element of x.
func (r *runs) addRows(sum, x []float64, from, to int) {
	for i := from; i < to; i++ {
		for _, run := range r.rows[i] {
			floats.AddScaled(sum[run.first:][:len(run.values)], x[i], run.values)
		}
	}
}

// byParts shares the rows among the threads, and adds their sums in order.
func (r *runs) byParts(add func(sum, x []float64, from, to int)) vectorProduct {
	backwards := false
	return func(x []float64) []float64 {
		sums := make([][]float64, len(r.parts)-1)
		backwards = !backwards // so that the rows that are still in the cache go first
		parallel.Each(len(sums), func(part int) {
			if backwards {
				part = len(sums) - 1 - part
			}
			sums[part] = make([]float64, len(x))
			add(sums[part], x, r.parts[part], r.parts[part+1])
		})
		for _, sum := range sums[1:] {
			floats.Add(sums[0], sum)
		}
		return sums[0]
	}
}
