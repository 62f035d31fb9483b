//go:build gpu

package cuda

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/cuda/internal/source"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/ssm/particle"
)

// likeTheCPU runs a program that reads stream 0 and writes stream 1, and compares the bits that the two devices write.
func likeTheCPU(t *testing.T, d *device, p *lanes.Program, count, steps int, input func(i int) float64) {
	t.Helper()
	check(t, p.Err())
	rows, starts := make([]float64, count*steps*p.Slots[0].Dim), make([]int, count)
	for i := range rows {
		rows[i] = input(i)
	}
	for lane := range starts {
		starts[lane] = lane * steps
	}
	run := func(device lanes.Runner) []float64 {
		results := make([]float64, count*steps*p.Slots[1].Dim)
		check(t, lanes.Run(t.Context(), device, lanes.Job{
			Lengths: slices.Repeat([]int{steps}, count), Passes: []lanes.Pass{{Program: p}},
			Streams: []lanes.Stream{{Values: rows, Starts: starts}, {Values: results, Starts: starts}},
		}))
		return results
	}
	want := run(must(cpu.New(cpu.Options{})))
	for range 3 { // The stand-in has that many orders of threads.
		for i, got := range run(d) {
			if math.Float64bits(got) != math.Float64bits(want[i]) {
				t.Fatalf("word %d of row %d is %v, want %v", i%p.Slots[1].Dim, i/p.Slots[1].Dim, got, want[i])
			}
		}
	}
}

func smallWholes(i int) float64 { return float64(i*i%13 - 6) }

func TestMinimaAndMaximaKeepSignedZerosAndNaNs(t *testing.T) {
	awkward := []float64{0, math.Copysign(0, -1), math.NaN(), 1, math.Inf(-1)}
	b := lanes.NewBuilder(1, false)
	row := b.Read(0, 1, 2)
	x, others := row.Get(lanes.I(0)), []lanes.Value{row.Get(lanes.I(1))}
	for _, c := range awkward[:4] {
		others = append(others, b.Const(c))
	}
	var results []lanes.Value
	for _, y := range others {
		results = append(results, b.Min(x, y), b.Min(y, x), b.Max(x, y), b.Max(y, x))
		results = append(results, b.Select(lanes.IsLess(x, y), x, y), b.Select(lanes.IsLess(x, y), y, x), b.Select(lanes.IsLess(y, x), x, y))
	}
	b.Write(1, b.List(results...))
	n := len(awkward)
	likeTheCPU(t, open(t, Options{}), b.Finish(), n*n, 1, func(i int) float64 { return awkward[[]int{i / 2 % n, i / 2 / n}[i%2]] })
}

// randomLoops updates two arrays in nests of loops, whose turns may or may not touch each other's words.
func randomLoops(r *rand.Rand) *lanes.Program {
	const words = 400
	b := lanes.NewBuilderIn(1, lanes.Layout{Unroll: 1})
	row := b.Read(0, 1, words)
	arrays := []lanes.Array{b.State(1, words, lanes.Filled(words, 1)), b.Vector(words, row.Get)}
	for range 6 {
		outer, inner, corner := 2+r.IntN(12), 2+r.IntN(12), lanes.I(r.IntN(words))
		strides := [][2]int{{inner, 1}, {1, outer}, {inner - 1, 1}, {2 * inner, 2}, {0, 1}}[r.IntN(5)]
		to, from, shift := arrays[r.IntN(2)], arrays[r.IntN(2)], lanes.I([]int{0, 0, 1, inner}[r.IntN(4)])
		b.For(outer, func(i lanes.Index) {
			b.For(inner, func(j lanes.Index) {
				at := i.Times(strides[0]).Plus(j.Times(strides[1]))
				to.Put(at, b.MulAdd(from.Get(at.Plus(shift)), b.Const(0.5), row.Get(at)))
			})
		})
		to.Put(corner, b.Add(to.Get(corner), b.Const(1)))
	}
	b.For(words, func(j lanes.Index) { // This is worth the threads, whatever the loops above are.
		row.Put(j, b.Exp(b.Exp(b.Mul(b.Sub(arrays[0].Get(j), arrays[1].Get(j)), b.Const(1e-3)))))
	})
	b.Write(1, row)
	return b.Finish()
}

func TestThreadsShareOnlyIndependentTurns(t *testing.T) {
	needStandIn(t)
	t.Setenv("STAND_IN_PROCESSORS", "1")
	d, widths := open(t, Options{}), map[int]bool{}
	for seed := range uint64(6) {
		p, count := randomLoops(rand.New(rand.NewPCG(seed, 0))), []int{3, 21}[seed%2]
		widths[source.LaneWidth(d.target, p, count)] = true
		likeTheCPU(t, d, p, count, 2, smallWholes)
	}
	if !widths[8] {
		t.Errorf("the lanes had %v threads", widths)
	}
}

// The turns of a wide program's vector add to each other's words here. Whole numbers make their order of no account.
func TestAGradientOverNeighbours(t *testing.T) {
	const n = 70
	b := lanes.NewBuilderIn(1, lanes.Layout{Wide: true, Unroll: 1})
	x := b.Read(0, 1, n)
	_, gradient := b.Gradient(x, func(t *lanes.Total) {
		t.Terms(n-1, func(i lanes.Index) lanes.Value { return b.Mul(x.Get(i), x.Get(i.Plus(lanes.I(1)))) })
	})
	b.Write(1, b.Product(gradient, b.Map(n, n, func(i, j lanes.Index) lanes.Value { return b.Add(b.Number(i), x.Get(j)) })))
	d, p := open(t, Options{}), b.Finish()
	if width := source.LaneWidth(d.target, p, 2); width == 1 {
		t.Error("a lane has one thread")
	}
	likeTheCPU(t, d, p, 2, 1, smallWholes)
}

func TestMoreValuesThanRegistersOutliveALoop(t *testing.T) {
	const n = 150
	b := lanes.NewBuilderIn(1, lanes.Layout{Unroll: 1})
	row, table := b.Read(0, 1, 4), b.Param(1, n, lanes.Filled(n, 0.37))
	values := []lanes.Value{row.Get(lanes.I(0))}
	for i := range n {
		values = append(values, b.MulAdd(values[i], table.Get(lanes.I(i)), row.Get(lanes.I(i%4))), table.Get(lanes.I(i)))
	}
	weigh := func(sum, factor lanes.Value) lanes.Value {
		for _, v := range values {
			sum = b.MulAdd(v, factor, sum)
		}
		return sum
	}
	inside := b.Reduce(4, values[:1], func(i lanes.Index, sum []lanes.Value) { sum[0] = weigh(sum[0], row.Get(i)) })
	b.Write(1, b.List(weigh(inside[0], values[n])))
	likeTheCPU(t, open(t, Options{}), b.Finish(), 33, 2, smallWholes)
}

// teamOfScans joins more values than one meeting takes, and reads a mate's array that is too long for shared memory.
func teamOfScans(size int) *lanes.Program {
	const values, long = 19, 70
	b := lanes.NewBuilderIn(1, lanes.Layout{Team: size, Unroll: 1})
	x, kept := b.Read(0, 1, 1).Get(lanes.I(0)), b.State(1, long, lanes.Filled(long, 2))
	var own []lanes.Value
	for i := range values {
		own = append(own, b.MulAdd(x, b.Const(float64(i)), kept.Get(lanes.I(i))))
	}
	before, all := b.MixedScan(3, own...)
	theirs := kept.Gather(b.Sub(b.Const(float64(size-1)), b.Member()), b.Abs(x))
	earlier, largest := b.Scan(true, b.Add(theirs, before[5]))
	kept.Fill(func(_, j lanes.Index) lanes.Value { return b.Add(b.Add(kept.Get(j), x), b.Number(j)) })
	b.Write(1, b.List(slices.Concat(before, all, earlier, largest)...))
	return b.Finish()
}

func TestTeamsTakeTurnsOnASmallCard(t *testing.T) {
	needStandIn(t)
	t.Setenv("STAND_IN_PROCESSORS", "3")
	d := open(t, Options{})
	for _, size := range []int{72, 1096} {
		t.Run(fmt.Sprint(size), func(t *testing.T) { likeTheCPU(t, d, teamOfScans(size), 2*size, 2, smallWholes) })
	}
	const vast = 2048
	starts := make([]int, vast)
	wantError(t, lanes.Run(t.Context(), d, lanes.Job{
		Lengths: starts, Passes: []lanes.Pass{{Program: teamOfScans(vast)}}, Streams: []lanes.Stream{{Starts: starts}, {Starts: starts}},
	}), "TeamLayout")
}

// cpuAs runs on the CPU what was laid out for another device.
type cpuAs struct {
	kernels.Device
	capacity lanes.Capacity
}

func (d cpuAs) Capacity() lanes.Capacity { return d.capacity }

// In one layout the two devices draw the same particles, and differ only by the order of a team's sums.
func TestAFilterFollowsTheCPUStepByStep(t *testing.T) {
	f := must(formula.Parse("trend", `state level
state slope
level[1] ~ normal(0, 1)
slope[1] ~ normal(0, 1)
level[t] ~ normal(level[t-1] + slope[t-1], 0.5)
slope[t] ~ normal(slope[t-1], 0.2)
y[t] ~ normal(level[t], 1)`))
	run := func(device kernels.Device) []float64 {
		e := must(particle.New(device, must(f.BindDynamics(nil)), particle.Options{Particles: 2501}))
		batch := particle.Batch{Series: datasets.NewSeries(1, []float64{1, 3, math.NaN(), 2, 7, 6, 9, 8}, []float64{-2, 0})}
		p := must(e.Filter(t.Context(), batch, particle.Wanted{}))
		return slices.Concat(p.LogLikelihoods, p.LogLikelihoodErrors, p.Means.Values, p.Variances.Values, p.MeanErrors.Values)
	}
	d := open(t, Options{})
	if got, want := run(d), run(cpuAs{must(cpu.New(cpu.Options{})), d.Capacity()}); !floats.EqualApprox(got, want, 1e-10) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// Some of its loops carry sums, and some read values and registers from far back, so that not all can go into functions.
func TestAStepOfManyLoopsIsCutIntoFunctions(t *testing.T) {
	const words = 40
	r, b := rand.New(rand.NewPCG(1, 0)), lanes.NewBuilderIn(1, lanes.Layout{Unroll: 1})
	row, table := b.Read(0, 1, words), b.Param(1, words, lanes.Filled(words, 0.37))
	kept, values := b.State(1, 1, lanes.Filled(1, 1)), []lanes.Value{row.Get(lanes.I(0))}
	some := func() {
		x, y := values[r.IntN(len(values))], b.Const(0.5)
		switch r.IntN(8) {
		case 0:
			y = kept.Get(lanes.I(0))
		case 1, 2:
			y = b.Reduce(words, []lanes.Value{y}, func(j lanes.Index, sum []lanes.Value) { sum[0] = b.MulAdd(row.Get(j), b.Const(1e-3), sum[0]) })[0]
		}
		b.For(words, func(j lanes.Index) { row.Put(j, b.MulAdd(row.Get(j), y, b.Mul(x, b.Exp(b.Mul(table.Get(j), y))))) })
	}
	for range 15 {
		for range 4 {
			some()
		}
		b.When(lanes.IsLess(row.Get(lanes.I(1)), row.Get(lanes.I(2))), func() { some(); some() })
		values = append(values, b.Div(row.Get(lanes.I(3)), b.Add(b.Abs(row.Get(lanes.I(3))), b.Const(1))))
	}
	kept.Put(lanes.I(0), values[len(values)-1])
	b.Write(1, row)
	d := open(t, Options{})
	likeTheCPU(t, d, b.Finish(), 5, 2, smallWholes)
	for text := range d.functions {
		if n := strings.Count(text, "apart(["); n < 5 {
			t.Errorf("it has %d parts", n)
		}
	}
}
