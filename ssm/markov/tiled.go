package markov

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels/cpu"
)

// mostSide is that of a tile, which then fits the nearest cache. A side is a multiple of a cache line, unless it is the only tile's.
const mostSide, line = 64, 8

// zeros is the place of a tile of zeros, which is never written.
const zeros = 0

// tiled is a square matrix whose tiles each lie in one piece. Those of zeros cost no time.
type tiled struct {
	n, side, across int
	values          []float64
	places          [][]int // of each tile in values; the last row is spare
	homes           []int   // the places that tiles have had, given out in turn so that a sparse matrix touches few pages
	given           atomic.Int64
	product         func() *cpu.Product // of tiles
}

func newTiled(n int) (*tiled, error) {
	t := &tiled{n: n, side: n, across: (n + mostSide - 1) / mostSide}
	if n > 2*line {
		t.side = ((n-1)/t.across/line + 1) * line
	}
	t.homes = make([]int, (t.across+1)*t.across)
	t.places = slices.Collect(slices.Chunk(slices.Clone(t.homes), t.across))
	t.product = sync.OnceValue(func() *cpu.Product { return cpu.NewProduct(t.side, t.side, t.side, t.side) })
	var err error
	if t.values, err = memory.Reuse(fmt.Sprintf("a chain of %d states", n), nil, (1+len(t.homes))*t.side*t.side); err != nil {
		return nil, err
	}
	clear(t.at(zeros))
	return t, nil
}

// tiledFrom returns the matrix with those rows, each divided by its sum.
func tiledFrom(n int, row func(i int) []run) (*tiled, error) {
	t, err := newTiled(n)
	if err != nil {
		return nil, err
	}
	parallel.Spans(t.across, t.side*n/2, func(from, to int) {
		for i := from * t.side; i < min(to*t.side, n); i++ {
			t.setRow(i, row(i))
		}
	})
	return t, nil
}

func (t *tiled) setRow(i int, row []run) {
	band, r, scale := i/t.side, i%t.side, 1/sumOfRuns(row)
	for _, run := range row {
		for j, skip, rest := run.first/t.side, run.first%t.side, run.values; len(rest) > 0; j, skip = j+1, 0 {
			if t.places[band][j] == zeros {
				clear(t.at(t.fill(band, j)))
			}
			n := min(t.side-skip, len(rest))
			floats.ScaleTo(t.row(t.places[band][j], r)[skip:][:n], scale, rest[:n])
			rest = rest[n:]
		}
	}
}

func (t *tiled) at(place int) []float64 { return t.values[place*t.side*t.side:][:t.side*t.side] }

func (t *tiled) row(place, r int) []float64 { return t.values[(place*t.side+r)*t.side:][:t.side] }

// fill returns the place of a tile that the caller is about to write.
func (t *tiled) fill(i, j int) int {
	home := &t.homes[i*t.across+j]
	if *home == zeros {
		*home = int(t.given.Add(1))
	}
	t.places[i][j] = *home
	return *home
}

// term is a product of tiles: dst = left·right + addend.
type term struct{ dst, left, right, addend []float64 }

// plus returns the term that adds a product to a tile.
func (t *tiled) plus(i, j int, left, right []float64) term {
	before := t.at(t.places[i][j])
	return term{t.at(t.fill(i, j)), left, right, before}
}

func (t *tiled) multiply(x term) { t.product().MulAdd(x.dst, x.left, x.right, x.addend) }

// height returns how many rows of a band of tiles are in the matrix.
func (t *tiled) height(band int) int { return min(t.side, t.n-band*t.side) }

// rowSums returns the sum of each row of some tiles, and drops those that hold only zeros.
func (t *tiled) rowSums(places []int) (sums [mostSide]float64) {
	for j, place := range places {
		places[j] = zeros
		for r := 0; r < t.side && place != zeros; r++ {
			if sum := floats.Sum(t.row(place, r)); sum > 0 {
				sums[r], places[j] = sums[r]+sum, place
			}
		}
	}
	return sums
}

// compose sets t to a·b and renormalises it, since each squaring would double the error in the rows' sums.
func (t *tiled) compose(ctx context.Context, a, b *tiled) error {
	// A band stays with one core, since cores may be slow to pass memory between them.
	return parallel.Try(t.across, func(i int) error {
		clear(t.places[i])
		for k, left := range a.places[i] {
			for j, right := range b.places[k] {
				if left != zeros && right != zeros {
					t.multiply(t.plus(i, j, a.at(left), b.at(right)))
				}
			}
			if err := ctx.Err(); err != nil {
				return err
			}
		}
		sums := t.rowSums(t.places[i])
		for _, place := range t.places[i] {
			for r := 0; r < t.height(i) && place != zeros; r++ {
				floats.Scale(1/sums[r], t.row(place, r))
			}
		}
		return nil
	})
}

// settled reports whether t differs from another only by rounding.
func (t *tiled) settled(other *tiled) bool {
	return slices.EqualFunc(t.places, other.places, func(mine, others []int) bool {
		return slices.EqualFunc(mine, others, func(a, b int) bool {
			return a == zeros && b == zeros || within(1e-14, t.at(a), other.at(b))
		})
	})
}

// within is relative, so that a tiny probability that still grows counts as a change.
func within(tolerance float64, a, b []float64) bool {
	return slices.EqualFunc(a, b, func(x, y float64) bool { return math.Abs(x-y) <= tolerance*x })
}

func (t *tiled) dense() *mat.Dense {
	m := mat.NewDense(t.n, t.n, nil)
	eachRow(m, func(i int, row []float64) { t.copyRow(row, i) })
	return m
}

// copyRow copies the start of a row over zeros.
func (t *tiled) copyRow(to []float64, i int) {
	for j := 0; j < len(to); j += t.side {
		if place := t.places[i/t.side][j/t.side]; place != zeros {
			copy(to[j:], t.row(place, i%t.side))
		}
	}
}

// eachRow visits the rows of a matrix on all cores.
func eachRow(m *mat.Dense, visit func(i int, row []float64)) {
	rows, cols := m.Dims()
	parallel.Spans(rows, cols, func(from, to int) {
		for i := from; i < to; i++ {
			visit(i, m.RawRowView(i))
		}
	})
}
