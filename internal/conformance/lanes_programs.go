package conformance

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mote/mote/kernels/lanes"
)

func randomNumbers(r *rand.Rand, n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = []float64{r.NormFloat64(), r.NormFloat64(), r.NormFloat64(), 0, 1}[r.IntN(5)]
	}
	return values
}

// randomProgram keeps more values alive than there are registers.
func randomProgram(r *rand.Rand, models, dim int, unroll, wide bool, from int) *lanes.Program {
	longest := 1
	if unroll {
		longest = math.MaxInt
	}
	b := lanes.NewBuilderIn(models, lanes.Layout{Wide: wide, Unroll: longest})
	random := func(n int) func(int) []float64 { return func(int) []float64 { return randomNumbers(r, n) } }
	state, table, row := b.State(dim, dim, random(dim*dim)), b.Param(dim, dim, random(dim*dim)), b.Read(from, 1, dim)
	looked := b.Lookup(table, b.Mul(row.Get(lanes.I(0)), b.Const(3)))
	bounded := func(x lanes.Value) lanes.Value { return b.Max(b.Min(x, b.Const(4)), b.Const(-4)) }
	mix := func(r *rand.Rand, values []lanes.Value, n int) []lanes.Value {
		for range n {
			pick := func() lanes.Value { return values[r.IntN(len(values))] }
			x, y, z := pick(), pick(), pick()
			mixed := []lanes.Value{
				b.Add(x, y), b.Sub(x, y), b.Mul(x, y), b.Div(x, y), b.MulAdd(x, y, z), b.MulSub(x, y, z), b.Sqrt(b.Abs(x)), b.Exp(x), b.Log(x),
				b.Select(lanes.Test{X: x, Compare: lanes.Compare(r.IntN(3)), Y: y}, z, pick()),
			}
			values = append(values, bounded(mixed[r.IntN(len(mixed))]))
		}
		return values
	}
	outer := mix(r, []lanes.Value{row.Get(lanes.I(dim - 1)), looked.Get(lanes.I(0)), state.Get(lanes.I(0)), table.Get(lanes.I(0))}, 60)
	product := b.Product(state, table.T())
	seed := r.Uint64()
	carried := b.Reduce(dim, outer[:1+r.IntN(12)], func(i lanes.Index, carried []lanes.Value) {
		turn, _ := i.Known()
		r := rand.New(rand.NewPCG(seed, uint64(turn))) // A rolled loop must record the same each time.
		inner := mix(r, slices.Concat(carried, outer, []lanes.Value{row.Get(i), looked.Get(i), table.At(i, i)}), 20)
		if dim%2 == 1 { // a loop within the loop
			inner[len(inner)-1] = b.Over(dim, lanes.Largest, func(k lanes.Index) lanes.Value { return b.Add(product.At(i, k), inner[len(inner)-2]) })
		}
		for j := range carried {
			carried[j] = bounded(b.MulAdd(carried[j], b.Const(0.5), inner[len(inner)-1-j]))
		}
	})
	total := b.Const(0)
	for _, v := range slices.Concat(outer, carried) {
		total = b.Add(total, v)
	}
	state.Fill(func(i, j lanes.Index) lanes.Value {
		return bounded(b.MulAdd(product.At(j, i), b.Const(0.3), row.Get(j)))
	})
	b.Write(from+1, b.Vector(dim, func(j lanes.Index) lanes.Value {
		return b.MulAdd(total, b.Const(0.01), b.Add(state.At(j, j), looked.Get(j)))
	}))
	return b.Finish()
}

// randomSampler has what samplers need: random numbers, a gradient with indices from a
// table, steps that repeat, and work that only some lanes do.
func randomSampler(r *rand.Rand, dim int, wide bool) *lanes.Program {
	b := lanes.NewBuilderIn(1, lanes.Layout{Wide: wide, Unroll: r.IntN(4)})
	random := func(n int) func(int) []float64 { return func(int) []float64 { return randomNumbers(r, n) } }
	rows, first := 20+r.IntN(60)+250*r.IntN(2), lanes.I(0)
	x, counts, row := b.State(1, dim, random(dim)), b.State(1, 2, lanes.Filled(2, 0)), b.Read(laneInput, 1, dim)
	mixing, design := b.Param(dim, dim, random(dim*dim)), b.Param(dim, rows, random(dim*rows))
	groups := b.Param(1, rows, func(int) (groups []float64) {
		for range rows {
			groups = append(groups, float64(r.IntN(dim)))
		}
		return groups
	})
	draws := b.NewRandom(r.Uint64(), 7, b.Floor(b.Abs(b.Mul(row.Get(first), b.Const(1000)))), counts.Get(first))
	counts.Put(first, b.Add(counts.Get(first), b.Const(1)))
	total, gradient := b.Gradient(x, func(t *lanes.Total) {
		waves := b.Define(dim, func(j lanes.Index) lanes.Value { sin, _ := b.SinCosTurns(x.Get(j)); return sin })
		t.Terms(rows, func(i lanes.Index) lanes.Value {
			product := b.Sum(dim, func(k lanes.Index) lanes.Value { return b.Mul(design.At(k, i), x.Get(k)) })
			return b.Mul(b.Add(product, b.Number(i)), b.Mul(waves.Get(b.Indirect(groups, i)), x.Get(first)))
		})
	})
	noise, mixed := draws.Normals(dim), b.Product(b.Product(gradient, mixing), mixing.T())
	x.Fill(func(_, j lanes.Index) lanes.Value {
		return b.Max(b.Min(b.MulAdd(mixed.Get(j), b.Const(1e-3), noise.Get(j)), b.Const(4)), b.Const(-4))
	})
	below := func(x lanes.Value, c float64) lanes.Test { return lanes.IsLess(x, b.Const(c)) }
	done := below(draws.Uniform(), 0.4)
	b.When(done, func() {
		going := func(c []lanes.Value) lanes.Test { return below(c[0], 0.6) }
		tries := b.While(6, []lanes.Value{b.Const(0), total}, going, func(i lanes.Index, c []lanes.Value) {
			c[0], c[1] = draws.Uniform(), b.Add(c[1], b.Number(i))
			b.When(below(c[0], 0.3), func() { counts.Put(lanes.I(1), b.Add(counts.Get(lanes.I(1)), c[0])) })
		})
		largest := b.Over(dim, lanes.Largest, x.Get)
		b.Write(laneOutput, b.Vector(dim, func(j lanes.Index) lanes.Value { return b.Add(b.MulAdd(tries[1], largest, x.Get(j)), row.Get(j)) }))
	})
	b.Advance(done)
	return b.Finish()
}

// randomTeam passes numbers round a team. It sums whole numbers, so that their order cannot matter.
func randomTeam(r *rand.Rand, models, dim, size, from int) *lanes.Program {
	b := lanes.NewBuilderIn(models, lanes.Layout{Team: size})
	random := func(int) []float64 { return randomNumbers(r, dim) }
	state, table, row, first := b.State(1, dim, random), b.Param(1, dim, random), b.Read(from, 1, dim), lanes.I(0)
	whole := func(x lanes.Value, scale int) lanes.Value { return b.Floor(b.Mul(x, b.Const(float64(scale)))) }
	kept, sent := b.Add(row.Get(first), table.Get(first)), b.Vector(dim, table.Get)
	before, all := b.Scan(false, whole(row.Get(first), 9), b.Member())
	b.For(dim, func(j lanes.Index) {
		opposite := b.Sub(b.Const(float64(size-1)), b.Member())
		sent.Scatter(lanes.IsLess(row.Get(j), kept), opposite, b.Number(j), state.Gather(whole(row.Get(j), size), whole(table.Get(j), dim)))
	})
	b.Scan(false)
	state.Fill(func(_, j lanes.Index) lanes.Value { return b.MulAdd(sent.Get(j), b.Const(0.5), row.Get(j)) })
	earlier, largest := b.MixedScan(1, kept, before[0])
	sums := b.Add(b.Add(earlier[1], before[1]), b.Add(all[0], all[1]))
	total := b.MulAdd(sums, b.Const(1e-6), b.MulAdd(b.Max(earlier[0], kept), b.Const(0.1), largest[0]))
	b.Write(from+1, b.Vector(dim, func(j lanes.Index) lanes.Value { return b.MulAdd(total, b.Const(0.1), state.Get(j)) }))
	return b.Finish()
}

// randomMemory has states and scratch arrays of very unequal lengths, in turn. It indexes them all by numbers from a table,
// so that none can lie in registers.
func randomMemory(r *rand.Rand, dim int, wide bool, from int) *lanes.Program {
	b := lanes.NewBuilderIn(1, lanes.Layout{Wide: wide, Unroll: r.IntN(2)})
	row, first := b.Read(from, 1, dim), lanes.I(0)
	const visits = 3
	places := func(a lanes.Array) lanes.Array {
		return b.Table(1, visits, []float64{float64(r.IntN(a.Cols)), 0, float64(a.Cols - 1)})
	}
	var arrays []lanes.Array
	for i := range 2 + r.IntN(3) {
		n := []int{1, 1, 2, 40, 600, 2500}[r.IntN(2+4*min(i, 1))]
		arrays = append(arrays, b.State(1, n, func(int) []float64 { return randomNumbers(r, n) }), b.NewArray(1, 1+r.IntN(9)))
	}
	carried := row.Get(first)
	for pair := range slices.Chunk(arrays, 2) {
		state, scratch := pair[0], pair[1]
		scratch.Fill(func(_, j lanes.Index) lanes.Value { return b.Add(carried, b.Number(j)) })
		there, here := places(state), places(scratch)
		b.For(visits, func(i lanes.Index) {
			state.Put(b.Indirect(there, i), b.MulAdd(state.Get(first), b.Const(0.5), scratch.Get(b.Indirect(here, i))))
		})
		state.Put(first, b.MulAdd(state.Get(first), b.Const(-0.5), row.Get(lanes.I(r.IntN(dim)))))
		carried = b.Mul(b.Over(state.Cols, lanes.Largest, state.Get), b.Const(0.25))
	}
	b.Write(from+1, b.Vector(dim, func(j lanes.Index) lanes.Value { return b.Add(carried, row.Get(j)) }))
	return b.Finish()
}
