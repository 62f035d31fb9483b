package cpu

import (
	"runtime"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/mote/mote/internal/ir"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels/cpu/internal/jit"
	"github.com/mote/mote/kernels/cpu/internal/simd"
	"github.com/mote/mote/kernels/lanes"
)

// Product multiplies float64 matrices of one shape on the calling thread, with wider vectors than Gonum has.
// It needs no device, and is safe for concurrent use. It is fastest where the right factor fits the nearest cache.
type Product struct {
	rows, depth, cols, stride int
	strip                     int // the rows that one step of the program takes
	program                   *lanes.Program
	target                    jit.Target
}

// NewProduct prepares products of rows × depth by depth × cols. The rows of the right factor start a stride apart.
func NewProduct(rows, depth, cols, stride int) *Product {
	const worthCompiling = 16*16 + 1 // numbers in the right factor
	p := &Product{rows: rows, depth: depth, cols: cols, stride: stride, strip: 1}
	if depth*cols < worthCompiling || Slowdown() != nil {
		return p
	}
	if rows%4 == 0 {
		p.strip = 4
	}
	// The sums of a block stay in registers, of which AVX2 has half as many.
	set, vectors := simd.Available()[0], 4
	if set.Name == "AVX2" {
		vectors = 2
	}
	p.program = p.record(vectors)
	p.target = jit.NewTarget(set.Lanes/2, p.program, 1)
	return p
}

// record returns a step that finds a strip of the result, in blocks of some vectors. The right factor is its table.
func (p *Product) record(vectors int) *lanes.Program {
	const vector = ir.Together
	b := lanes.NewBuilderIn(1, lanes.Layout{Wide: true})
	standIn := slices.Repeat([]float64{0.5}, p.depth*p.stride) // in which no number folds
	left, right, sums := b.Read(0, p.strip, p.depth), b.Table(p.depth, p.stride, standIn), b.Read(1, p.strip, p.cols)
	terms := min(p.depth&-p.depth, 8/p.strip) // in a turn of the loop
	block := func(first lanes.Index, vectors, width int) {
		b.Across(width, func(j lanes.Index) {
			at := func(e int) (row, column lanes.Index) {
				return lanes.I(e / vectors), first.Plus(j).Plus(lanes.I(e % vectors * vector))
			}
			start := make([]lanes.Value, p.strip*vectors)
			for e := range start {
				start[e] = sums.At(at(e))
			}
			totals := b.Reduce(p.depth/terms, start, func(turn lanes.Index, running []lanes.Value) {
				for i := range terms * len(running) {
					e, k := i%len(running), turn.Times(terms).Plus(lanes.I(i/len(running)))
					row, column := at(e)
					running[e] = b.MulAdd(left.At(row, k), right.At(k, column), running[e])
				}
			})
			for e, total := range totals {
				row, column := at(e)
				sums.Set(row, column, total)
			}
		})
	}
	whole := p.cols / vector
	b.For(whole/vectors, func(i lanes.Index) { block(i.Times(vectors*vector), vectors, vector) })
	block(lanes.I(whole/vectors*vectors*vector), whole%vectors, vector)
	block(lanes.I(whole*vector), 1, p.cols%vector)
	b.Write(2, sums)
	return b.Finish()
}

// MulAdd sets dst to left·right + addend. dst may be left or the addend.
func (p *Product) MulAdd(dst, left, right, addend []float64) {
	left, addend, dst = left[:p.rows*p.depth], addend[:p.rows*p.cols], dst[:p.rows*p.cols]
	// The program reads a whole vector at the end of each row.
	if p.program == nil || len(right) < (p.depth-1)*p.stride+numeric.RoundUp(p.cols, ir.Together) {
		left = slices.Clone(left)
		copy(dst, addend)
		blas64.Implementation().Dgemm(blas.NoTrans, blas.NoTrans, p.rows, p.cols, p.depth, 1, left, p.depth, right, p.stride, 1, dst, p.cols)
		return
	}
	m := jit.New(p.program, p.target)
	defer m.Release()
	m.Begin(0, 0, nil, p.rows/p.strip)
	m.UseTable(right)
	for slot, rows := range [][]float64{left, addend, dst} {
		m.Aim(0, slot, rows, p.program.Slots[slot].Dim)
	}
	m.Run(p.rows / p.strip)
	m.Idle(0)
	runtime.KeepAlive(right)
}
