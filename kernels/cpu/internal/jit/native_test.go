//go:build (amd64 || arm64) && (unix || windows)

package jit

import (
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"runtime/pprof"
	"slices"
	"testing"

	"github.com/mote/mote/kernels/cpu/internal/simd"
	"github.com/mote/mote/kernels/lanes"
)

// targets returns every target that this processor has machine code for.
func targets(t *testing.T, p *lanes.Program) (all []Target) {
	for _, set := range simd.Available() {
		for n := 2; n <= line && set.Lanes > 1; n *= 2 {
			all = append(all, NewTarget(set.Lanes/2, p, n))
		}
		if set.Lanes > 1 {
			all = append(all, NewTarget(set.Lanes/2, p, line).Paired(p))
		}
	}
	if len(all) == 0 {
		t.Skip("this processor has no vectors that the JIT uses")
	}
	return slices.Compact(all)
}

// run takes some steps, for each of which a lane reads a row of stream 0, and returns what the lanes write to stream 1.
func run(p *lanes.Program, target Target, steps int, rows []float64) []float64 {
	m, in, out := New(p, target), p.Slots[0].Dim, p.Slots[1].Dim
	written := make([]float64, target.Lanes*steps*out)
	for lane := range target.Lanes {
		m.Begin(lane, 0, p.Initial[0], steps)
		m.Aim(lane, 0, rows[lane*steps*in:][:steps*in], in)
		m.Aim(lane, 1, written[lane*steps*out:], out)
	}
	m.Run(steps)
	return written
}

// agree holds machine code to the interpreter's bits, other than those of a NaN.
func agree(t *testing.T, p *lanes.Program, steps int, word func(i int) float64) {
	t.Helper()
	if p.Err() != nil {
		t.Fatal(p.Err())
	}
	rows := make([]float64, mostLanes*steps*p.Slots[0].Dim)
	for i := range rows {
		rows[i] = word(i)
	}
	all := targets(t, p)
	want := run(p, Target{Lanes: slices.MaxFunc(all, func(a, b Target) int { return a.Lanes - b.Lanes }).Lanes}, steps, rows)
	for _, target := range all {
		for i, got := range run(p, target, steps, rows) {
			if math.Float64bits(got) != math.Float64bits(want[i]) && (!math.IsNaN(got) || !math.IsNaN(want[i])) {
				t.Fatalf("%+v: word %d of row %d is %v, want %v", target, i%p.Slots[1].Dim, i/p.Slots[1].Dim, got, want[i])
			}
		}
	}
}

func counting(i int) float64 { return float64(i%1009) + 0.5 }

func numbers(n int) func(int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = counting(i)
	}
	return func(int) []float64 { return values }
}

func TestEveryOperationOnAwkwardNumbers(t *testing.T) {
	awkward := []float64{
		0, math.Copysign(0, -1), 1, -1.5, 0.3, 0x1p-1074, -0x1p-1022, math.MaxFloat64, 1<<52 - 0.5,
		math.Inf(1), math.Inf(-1), math.NaN(), math.Float64frombits(0xfff0000000000001),
	}
	b := lanes.NewBuilder(1, true)
	row := b.Read(0, 1, 2)
	x, y := row.Get(lanes.I(0)), row.Get(lanes.I(1))
	results := []lanes.Value{b.Sqrt(x), b.Floor(x), b.Exp(x), b.Log(x)}
	for _, n := range []int{0, 1, 32, 63, 64} {
		results = append(results, b.ShiftLeft(x, n), b.ShiftRight(x, n))
	}
	for _, other := range []lanes.Value{y, x, b.Const(0), b.Const(-1.5), b.Param(1, 1, numbers(1)).Get(lanes.I(0))} {
		for _, op := range []func(x, y lanes.Value) lanes.Value{b.Add, b.Sub, b.Mul, b.Div, b.Min, b.Max, b.And, b.Or, b.Xor, b.AddWords, b.MulWords} {
			results = append(results, op(x, other), op(other, x))
		}
		for _, how := range []lanes.Compare{lanes.Less, lanes.Equal, lanes.Unequal} {
			results = append(results, b.Select(lanes.Test{X: x, Compare: how, Y: other}, b.Const(7), y))
		}
		results = append(results, b.MulAdd(x, other, y), b.MulSub(other, x, y), b.MulSub(x, y, other))
	}
	b.Write(1, b.List(results...))
	n := len(awkward)
	agree(t, b.Finish(), n*n, func(i int) float64 { return awkward[[]int{i / 2, i / 2 / n}[i%2]%n] })
}

// tangle is a loop whose carried numbers and words feed each other and memory, with few lines between them.
func tangle(r *rand.Rand) *lanes.Program {
	b, n, turns := lanes.NewBuilderIn(1, lanes.Layout{Wide: r.IntN(2) == 0}), 2+r.IntN(22), 2+r.IntN(3)
	row, table, state := b.Read(0, turns, n), b.Param(n, turns, numbers(n*turns)), b.State(turns, n, numbers(turns*n))
	carries := 1 + r.IntN(1+r.IntN(14))
	out, seed := b.NewArray(2*carries, n), r.Uint64()
	b.Across(n, func(j lanes.Index) {
		last := b.Reduce(turns, slices.Repeat([]lanes.Value{row.At(lanes.I(0), j)}, 2*carries), func(i lanes.Index, carried []lanes.Value) {
			r := rand.New(rand.NewPCG(seed, 0)) // A body must record the same each time.
			pools := [2][]lanes.Value{slices.Clone(carried[:carries]), slices.Clone(carried[carries:])}
			for kind := range pools {
				pools[kind] = append(pools[kind], row.At(i, j), table.At(j, i), table.At(lanes.I(1), i), b.Const(0.7))
			}
			pick := func(kind int) lanes.Value { return pools[kind][r.IntN(len(pools[kind]))] }
			for range r.IntN(6 * carries) {
				at := r.IntN(len(carried))
				kind := at / carries
				v := []lanes.Value{carried[at], pick(kind), pick(kind)}
				r.Shuffle(len(v), func(i, j int) { v[i], v[j] = v[j], v[i] })
				chosen := b.Select(lanes.Test{X: pick(0), Compare: lanes.Compare(r.IntN(3)), Y: pick(0)}, v[0], v[1])
				next := [2][]lanes.Value{
					{chosen, b.Sub(v[0], v[1]), b.MulAdd(v[0], v[1], v[2]), b.MulSub(v[0], v[1], v[2]), b.Min(v[0], state.At(i, j)), b.Max(b.Add(v[0], v[1]), v[2])},
					{chosen, b.Xor(v[0], b.Xor(v[1], v[2])), b.Or(b.And(v[0], v[1]), v[2]), b.And(v[0], b.Xor(v[1], v[2])), b.MulWords(v[0], v[1]), b.AddWords(v[0], b.ShiftRight(v[1], 7))},
				}[kind][r.IntN(6)]
				if pools[kind] = append(pools[kind], next); !slices.Contains(pools[kind][:carries], next) && r.IntN(4) > 0 {
					carried[at] = next
				}
				if r.IntN(8) == 0 {
					state.Set(i, j, pick(0))
				}
			}
		})
		for k, v := range last {
			out.Set(lanes.I(k), j, v)
		}
	})
	b.Write(1, out)
	return b.Finish()
}

func TestTangledLoops(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		agree(t, tangle(r), 2, func(int) float64 { return r.NormFloat64() })
	}
}

func TestRowsOfAnyLength(t *testing.T) {
	for _, n := range []int{1, 2, 31, 32, 33, 63, 64, 65, 129, 255, 256, 257, 4099} {
		for _, wide := range []bool{false, true} {
			b := lanes.NewBuilderIn(1, lanes.Layout{Wide: wide})
			row := b.Read(0, 1, n)
			looked := b.Lookup(b.Param(20, n, numbers(20*n)), b.Mul(row.Get(lanes.I(0)), b.Const(0.02)))
			b.Write(1, b.Vector(n, func(j lanes.Index) lanes.Value { return b.Sub(row.Get(j), looked.Get(j)) }))
			agree(t, b.Finish(), 3, counting)
		}
	}
}

// An arm64 instruction holds an offset of 12 bits, and two reach 16 MB.
func TestWordsFarApart(t *testing.T) {
	for _, wide := range []bool{false, true} {
		b, n, total := lanes.NewBuilderIn(1, lanes.Layout{Wide: wide}), 1<<21+77, lanes.I(0)
		table, state, row := b.Param(1, n, numbers(n)), b.NewArray(1, n/3), b.Read(0, 1, 1)
		for _, first := range []int{0, 33, 511, 4097, 8191, 70001, n/3 - 9} {
			b.Across(9, func(j lanes.Index) {
				backwards := lanes.I(3*first + 26).Plus(j.Times(-3))
				state.Put(j.Plus(lanes.I(first)), b.MulAdd(row.Get(total), table.Get(backwards), table.Get(lanes.I(3*first+1))))
			})
			row.Put(total, b.Over(9, lanes.Sum, func(j lanes.Index) lanes.Value { return state.Get(j.Plus(lanes.I(first))) }))
		}
		b.For(5000, func(i lanes.Index) {
			row.Put(total, b.MulAdd(row.Get(total), b.Const(1+1e-9), table.Get(i.Times(419))))
		})
		b.Write(1, row)
		agree(t, b.Finish(), 1, counting)
	}
}

// A jump with a condition reaches 1 MB on arm64.
func TestALongBody(t *testing.T) {
	b := lanes.NewBuilder(1, false)
	x := b.Read(0, 1, 1).Get(lanes.I(0))
	going := func(v []lanes.Value) lanes.Test { return lanes.Test{X: v[0], Compare: lanes.Less, Y: b.Const(1e5)} }
	last := b.While(5, []lanes.Value{x}, going, func(_ lanes.Index, v []lanes.Value) {
		for range 70_000 {
			v[0] = b.Max(x, b.Add(v[0], b.Const(1)))
		}
	})
	b.Write(1, b.List(last...))
	agree(t, b.Finish(), 2, counting)
}

func runningSum() *lanes.Program {
	b := lanes.NewBuilder(1, false)
	sum := b.State(1, 1, lanes.Filled(1, 0))
	x := b.Read(0, 1, 1).Get(lanes.I(0))
	b.For(100, func(lanes.Index) { sum.Put(lanes.I(0), b.Add(sum.Get(lanes.I(0)), x)) })
	b.Write(1, sum)
	return b.Finish()
}

func TestTheInterpreterTakesOverOnlyIfCodeIsRefused(t *testing.T) {
	p := runningSum()
	for _, target := range targets(t, p) {
		if _, native := compile(p, newLayout(p, target)); !native {
			t.Errorf("%+v has no machine code", target)
		}
	}
	if err := Refusal(); err != nil {
		t.Error(err)
	}
	defer func() { mapCode = executable }()
	mapCode = func([]byte) ([]byte, error) { return nil, errors.New("refused") }
	if Refusal() == nil {
		t.Error("the refusal goes unreported")
	}
	for seed := range uint64(8) {
		agree(t, tangle(rand.New(rand.NewPCG(seed, 0))), 2, counting)
	}
}

func TestSignalsLeaveTheCodeAlone(t *testing.T) {
	if pprof.StartCPUProfile(io.Discard) == nil { // or else one is being taken already
		defer pprof.StopCPUProfile()
	}
	const steps = 2000
	p, ones, collected := runningSum(), slices.Repeat([]float64{1}, mostLanes*steps), make(chan bool)
	target := targets(t, p)[0]
	go func() {
		for range 50 {
			runtime.GC() // which asks every thread to stop
		}
		close(collected)
	}()
	for going := true; going; {
		select {
		case going = <-collected:
		default:
		}
		if sums := run(p, target, steps, ones); sums[len(sums)-1] != 100*steps {
			t.Fatalf("the sum is %v", sums[len(sums)-1])
		}
	}
}
