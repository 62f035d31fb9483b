package markov

import (
	"context"
	"math/bits"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

// Large products are lane programs, since Gonum's have no wide vectors. Their right factors
// are the programs' tables, which are read where they lie.

var (
	hasVectors = len(cpu.InstructionSets()) > 1
	// The threads of allCores stay awake from one short job to the next.
	allCores, thisCore = device(0), device(1)
)

func device(threads int) func() lanes.Runner {
	return sync.OnceValue(func() lanes.Runner {
		d, _ := cpu.New(cpu.Options{Threads: threads}) // these options cannot be refused
		return d
	})
}

// runOnTables gives each table to a lane of its own, in place of the program's.
func runOnTables(ctx context.Context, device lanes.Runner, p *lanes.Program, tables [][]float64, steps int, streams ...lanes.Stream) error {
	lengths := slices.Repeat([]int{steps}, len(tables))
	own, models := p.Tables, make([]int, len(tables))
	for i := range models {
		models[i] = i
	}
	p.Tables, p.Initial = tables, make([][]float64, len(tables))
	defer func() { p.Tables = own }()
	return lanes.Run(ctx, device, lanes.Job{Lengths: lengths, Models: models, Streams: streams, Passes: []lanes.Pass{{Program: p}}})
}

const (
	strip  = 4 // the rows of a tile that one step multiplies
	vector = lanes.TileRows
)

// stripProducts holds idle programs, by the side of their tiles.
var stripProducts [mostSide + 1]sync.Pool

// stripProduct writes a·b + c, for the strips a and c and the table b.
func stripProduct(side int) *lanes.Program {
	p := lanes.NewBuilder(1, false)
	p.Wide = true
	a, b, c := p.Read(0, strip, side), p.Table(side, side, make([]float64, side*side)), p.Read(1, strip, side)
	most := 4 // vectors of each row, whose sums stay in registers
	if cpu.InstructionSets()[0] == "AVX2" {
		most = 2
	}
	for first := 0; first < side; first += most * vector {
		vectors := min(most, (side-first)/vector)
		p.Across(vector, func(j lanes.Index) {
			at := func(e int) (row, column lanes.Index) {
				return lanes.I(e / vectors), j.Plus(lanes.I(first + e%vectors*vector))
			}
			sums := make([]lanes.Value, strip*vectors)
			for e := range sums {
				sums[e] = c.At(at(e))
			}
			sums = p.Reduce(side, sums, func(k lanes.Index, sums []lanes.Value) {
				for e := range sums {
					row, column := at(e)
					sums[e] = p.MulAdd(a.At(row, k), b.At(k, column), sums[e])
				}
			})
			for e, sum := range sums {
				row, column := at(e)
				c.Set(row, column, sum)
			}
		})
	}
	p.Write(2, c)
	return p.Finish()
}

// term is a product of tiles, a·b + c, and where it goes. All but b are places.
type term struct {
	to, a int
	b     []float64
	c     int
}

// multiply finds terms whose a are in left, and whose c and results are in t.
// A result may replace its own a or c, but nothing that another term reads.
func (t *tiled) multiply(ctx context.Context, device lanes.Runner, left *tiled, terms []term) error {
	if t.n <= small || !hasVectors || len(terms) == 0 {
		var ab mat.Dense
		for _, x := range terms {
			ab.Mul(mat.NewDense(t.side, t.side, left.at(x.a)), mat.NewDense(t.side, t.side, x.b))
			floats.AddTo(t.at(x.to), ab.RawMatrix().Data, t.at(x.c))
		}
		return ctx.Err()
	}
	strips := t.side / strip
	tables, a, c, to := make([][]float64, len(terms)), make([]int, len(terms)), make([]int, len(terms)), make([]int, len(terms))
	for i, x := range terms {
		tables[i], a[i], c[i], to[i] = x.b, x.a*strips, x.c*strips, x.to*strips
	}
	product, ok := stripProducts[t.side].Get().(*lanes.Program)
	if !ok {
		product = stripProduct(t.side)
	}
	defer stripProducts[t.side].Put(product)
	return runOnTables(ctx, device, product, tables, strips,
		lanes.Stream{Values: left.values, Starts: a}, lanes.Stream{Values: t.values, Starts: c}, lanes.Stream{Values: t.values, Starts: to})
}

// vectorProduct returns x times a matrix. It serves one goroutine at a time.
type vectorProduct func(ctx context.Context, x []float64) ([]float64, error)

// denseProduct has each lane sum some rows of p. It leaves the last few to Go, since a program may read past a row's end.
func denseProduct(p *mat.Dense) vectorProduct {
	raw := p.RawMatrix()
	n, parts := raw.Rows, 1<<bits.Len(uint(raw.Rows/256))
	height := (n - 1) / parts
	product, tables, places := rowSum(height, n, raw.Stride), make([][]float64, parts), make([]int, parts)
	for i := range parts {
		tables[i], places[i] = raw.Data[i*height*raw.Stride:], i
	}
	partial := make([]float64, parts*n)
	return func(ctx context.Context, x []float64) ([]float64, error) {
		slices.Reverse(tables) // so that those still in the cache go first
		slices.Reverse(places)
		err := runOnTables(ctx, allCores(), product, tables, 1, lanes.Stream{Values: x, Starts: places}, lanes.Stream{Values: partial, Starts: places})
		sum := sumOf(slices.Collect(slices.Chunk(partial, n)))
		for i := parts * height; i < n; i++ {
			floats.AddScaled(sum, x[i], p.RawRowView(i))
		}
		return sum, err
	}
}

// rowSum reads weights, and writes the weighted sum of the rows of a table.
func rowSum(height, width, stride int) *lanes.Program {
	const together = 8 // rows in one pass over the sums
	b := lanes.NewBuilder(1, false)
	b.Wide = true
	// The builder sees only the rows that it could fold, and no number in them that it would.
	standIn := b.Table(together, stride, slices.Repeat([]float64{0.5}, together*stride))
	weights, rows := b.Read(0, 1, height), standIn.View(lanes.I(0), lanes.I(0), height, width)
	sums := b.Vector(width, func(lanes.Index) lanes.Value { return b.Const(0) })
	add := func(first lanes.Index, n int) {
		sums.Fill(func(_, j lanes.Index) lanes.Value {
			sum := sums.Get(j)
			for r := range n {
				i := first.Plus(lanes.I(r))
				sum = b.MulAdd(weights.Get(i), rows.At(i, j), sum)
			}
			return sum
		})
	}
	rest := height % together
	add(lanes.I(0), rest)
	b.For(height/together, func(group lanes.Index) { add(group.Times(together).Plus(lanes.I(rest)), together) })
	b.Write(1, sums)
	return b.Finish()
}

func sumOf(vectors [][]float64) []float64 {
	sum := slices.Clone(vectors[0])
	for _, v := range vectors[1:] {
		floats.Add(sum, v)
	}
	return sum
}
