package cpu

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
)

// layouts calls f with a builder of each kind.
func layouts(f func(b *lanes.Builder)) {
	for _, unroll := range []int{1, 16, 1000} {
		for _, wide := range []bool{false, true} {
			b := lanes.NewBuilderIn(1, lanes.Layout{Unroll: unroll, Wide: wide})
			f(b)
		}
	}
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	const dim, rows = 37, 283
	r, first := philox.Stream{Purpose: philox.Testing}.Rand(), lanes.I(0)
	point, design, groups := make([]float64, dim), make([]float64, dim*rows), make([]float64, rows)
	for i := range design {
		point[i%dim], design[i], groups[i%rows] = r.NormFloat64(), r.NormFloat64()/4, float64(r.IntN(dim))
	}
	plain := func(x []float64) (total float64) {
		squares := 0.0
		for j, v := range x {
			if squares += v * v; j > 0 {
				total += math.Abs(v - x[j-1])
			}
		}
		for i, g := range groups {
			product := 0.0
			for k, v := range x {
				product += design[k*rows+i] * v
			}
			total += math.Cos(2*math.Pi*product)*math.Exp(x[int(g)]/squares) - max(product, x[0])/math.Sqrt(squares)
		}
		return total + math.Log(squares)
	}
	want := fd.Gradient(nil, plain, point, &fd.Settings{Formula: fd.Central})
	layouts(func(b *lanes.Builder) {
		x := b.Read(0, 1, dim)
		matrix, table := b.Param(dim, rows, func(int) []float64 { return design }), b.Param(1, rows, func(int) []float64 { return groups })
		total, gradient := b.Gradient(x, func(t *lanes.Total) {
			squares := b.Sum(dim, func(j lanes.Index) lanes.Value { return b.Mul(x.Get(j), x.Get(j)) })
			effects := b.Define(dim, func(j lanes.Index) lanes.Value { return b.Exp(b.Div(x.Get(j), squares)) })
			t.Terms(dim-1, func(j lanes.Index) lanes.Value { return b.Abs(b.Sub(x.Get(j.Plus(lanes.I(1))), x.Get(j))) })
			t.Terms(rows, func(i lanes.Index) lanes.Value {
				product := b.Sum(dim, func(k lanes.Index) lanes.Value { return b.Mul(matrix.At(k, i), x.Get(k)) })
				_, cos := b.SinCosTurns(product)
				return b.MulSub(b.Max(product, x.Get(first)), b.Div(b.Const(1), b.Sqrt(squares)), b.Mul(cos, effects.Get(b.Indirect(table, i))))
			})
			t.Term(b.Log(squares))
		})
		b.Write(1, b.Scalar(total))
		b.Write(2, gradient)
		p := b.Finish()
		s := NewStepper(p)
		copy(s.Rows[0], point)
		s.Step()
		s.Step() // nothing may be left over from the first
		if got := s.Rows[1][0]; !(math.Abs(got-plain(point)) < 1e-11) {
			t.Errorf("%+v: the total is %v, want %v", p.Layout, got, plain(point))
		}
		if !slices.EqualFunc(s.Rows[2], want, func(a, b float64) bool { return math.Abs(a-b) < 1e-6 }) {
			t.Errorf("%+v: the gradient is\n%v, want\n%v", p.Layout, s.Rows[2], want)
		}
	})
}

func TestCallsAndReloadedParameters(t *testing.T) {
	for _, set := range InstructionSets() {
		d := open(t, Options{Instructions: set, Threads: 2})
		layouts(func(b *lanes.Builder) {
			factor := []float64{2}
			sum := b.State(1, 1, lanes.Filled(1, 0))
			scaled := b.Mul(b.Read(0, 1, 1).Get(lanes.I(0)), b.Param(1, 1, func(int) []float64 { return factor }).Get(lanes.I(0)))
			cubed := b.Call(b.Scalar(scaled), 1, func(in, out []float64) { out[0] = in[0] * in[0] * in[0] })
			sum.Put(lanes.I(0), b.Add(sum.Get(lanes.I(0)), b.Add(cubed.Get(lanes.I(0)), scaled)))
			pass := lanes.Pass{Program: b.Finish(), Final: make([]float64, 3)}
			job := lanes.Job{Lengths: []int{1, 3, 0}, Streams: []lanes.Stream{{Values: []float64{1, 2, 3}, Starts: []int{0, 0, 0}}}, Passes: []lanes.Pass{pass}}
			for _, want := range [][]float64{{10, 300, 0}, {30, 990, 0}} {
				if err := lanes.Run(t.Context(), d, job); err != nil || !slices.Equal(pass.Final, want) {
					t.Errorf("%s: got %v, %v; want %v", set, pass.Final, err, want)
				}
				if factor[0]++; !pass.Program.Reload() {
					t.Error("a plain change needs a new program")
				}
			}
		})
	}
	b, factor := lanes.NewBuilder(1, true), []float64{1}
	b.Write(0, b.Param(1, 1, func(int) []float64 { return factor }))
	if p := b.Finish(); p.Reload() {
		if factor[0] = 2; !p.Reload() {
			return
		}
	}
	t.Error("Reload is wrong about a folded 1")
}
