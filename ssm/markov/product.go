package markov

import (
	"slices"
	"sync"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

// tile is the side of the squares that large matrices are multiplied in.
const tile = 64

// tileProduct writes the product of the two tiles that it reads. Gonum's has no wide vectors.
var tileProduct = sync.OnceValue(func() *lanes.Program {
	b := lanes.NewBuilder(1, false)
	b.Wide = true
	x, y, xy := b.Read(0, tile, tile), b.Read(1, tile, tile), b.NewArray(tile, tile)
	b.For(2, func(half lanes.Index) { // half of y stays in the nearest cache
		left := half.Times(tile / 2)
		b.Contract(xy.View(lanes.I(0), left, tile, tile/2), tile, lanes.Sum, func(i, j, k lanes.Index, sum lanes.Value) lanes.Value {
			return b.MulAdd(x.At(i, k), y.At(k, left.Plus(j)), sum)
		})
	})
	b.Write(2, xy)
	return b.Finish()
})

var tileSteppers = sync.Pool{New: func() any { return cpu.NewStepper(tileProduct()) }}

var hasVectors = len(cpu.InstructionSets()) > 1

// addProduct adds a·b to c.
func addProduct(c, a, b *mat.Dense) {
	rows, cols := c.Dims()
	if max(rows, cols) < tile/2 || !hasVectors {
		blas64.Gemm(blas.NoTrans, blas.NoTrans, 1, a.RawMatrix(), b.RawMatrix(), 1, c.RawMatrix())
		return
	}
	left, right := tilesOf(a), tilesOf(b)
	across := len(right[0])
	parallel.Each(len(left)*across, func(n int) {
		i, j, s := n/across, n%across, tileSteppers.Get().(*cpu.Stepper)
		defer tileSteppers.Put(s)
		for k, x := range left[i] {
			if y := right[k][j]; x != nil && y != nil {
				pack(s.Rows[0], x)
				pack(s.Rows[1], y)
				s.Step()
				sum := tileAt(c, i, j)
				for r := range sum.RawMatrix().Rows {
					floats.Add(sum.RawRowView(r), s.Rows[2][r*tile:][:sum.RawMatrix().Cols])
				}
			}
		}
	})
}

func view(m *mat.Dense, top, bottom, left, right int) *mat.Dense {
	return m.Slice(top, bottom, left, right).(*mat.Dense)
}

func tileAt(m *mat.Dense, i, j int) *mat.Dense {
	rows, cols := m.Dims()
	return view(m, i*tile, min((i+1)*tile, rows), j*tile, min((j+1)*tile, cols))
}

// tilesOf returns views of a matrix, and nil for those that are all zeros.
func tilesOf(m *mat.Dense) [][]*mat.Dense {
	rows, cols := m.Dims()
	tiles := make([][]*mat.Dense, (rows+tile-1)/tile)
	parallel.Spans(len(tiles), tile*cols, func(from, to int) {
		for i := from; i < to; i++ {
			tiles[i] = make([]*mat.Dense, (cols+tile-1)/tile)
			for j := range tiles[i] {
				t := tileAt(m, i, j)
				for r := 0; r < t.RawMatrix().Rows && tiles[i][j] == nil; r++ {
					if slices.ContainsFunc(t.RawRowView(r), positive) {
						tiles[i][j] = t
					}
				}
			}
		}
	})
	return tiles
}

func positive(x float64) bool { return x > 0 }

func pack(dst []float64, t *mat.Dense) {
	rows, cols := t.Dims()
	if rows < tile || cols < tile {
		clear(dst)
	}
	for r := range rows {
		copy(dst[r*tile:], t.RawRowView(r))
	}
}

func product(a, b *mat.Dense) *mat.Dense {
	ab := mat.NewDense(a.RawMatrix().Rows, b.RawMatrix().Cols, nil)
	addProduct(ab, a, b)
	return ab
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
