package lanes_test

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/internal/ir"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

type (
	value   = lanes.Value
	index   = lanes.Index
	density = func(t *lanes.Total, x lanes.Array)
)

var first = lanes.I(0)

type layout struct {
	unroll int
	wide   bool
}

var layouts = []layout{{1, false}, {16, false}, {1000, false}, {1, true}, {16, true}}

// compile returns a program that reads a point of n elements, and writes the total and perhaps its gradient.
func compile(f density, n int, l layout, derive bool) *lanes.Program {
	b := lanes.NewBuilderIn(1, lanes.Layout{Unroll: l.unroll, Wide: l.wide})
	x := b.Read(0, 1, n)
	terms := func(t *lanes.Total) { f(t, x) }
	if !derive {
		b.Write(1, b.Scalar(b.Total(terms)))
		return b.Finish()
	}
	total, gradient := b.Gradient(x, terms)
	b.Write(1, b.Scalar(total))
	b.Write(2, gradient)
	return b.Finish()
}

func step(s *cpu.Stepper, x []float64) [][]float64 {
	copy(s.Rows[0], x)
	s.Step()
	return s.Rows
}

// checkGradient returns the rows of a step, whose gradient must match finite differences of the program without one.
func checkGradient(t *testing.T, f density, x []float64, l layout) [][]float64 {
	t.Helper()
	p := compile(f, len(x), l, true)
	if p.Err() != nil {
		t.Fatalf("%+v: %v", l, p.Err())
	}
	plain := cpu.NewStepper(compile(f, len(x), layout{3, false}, false))
	total := func(x []float64) float64 { return step(plain, x)[1][0] }
	s := cpu.NewStepper(p)
	step(s, randomPoint(0, len(x))) // Nothing may be left over from this.
	got, want := step(s, x), fd.Gradient(nil, total, x, &fd.Settings{Formula: fd.Central})
	if !(math.Abs(got[1][0]-total(x)) <= 1e-11*(1+math.Abs(total(x)))) {
		t.Fatalf("%+v: the total is %v, want %v", l, got[1][0], total(x))
	}
	for i := range want {
		if !(math.Abs(got[2][i]-want[i]) <= 1e-5*(1+math.Abs(want[i]))) {
			t.Fatalf("%+v: the gradient is %v, want %v", l, got[2], want)
		}
	}
	return got
}

// storedStates is the sum of -s² over the states of s = s/3 + a.
func storedStates(steps int) density {
	return func(t *lanes.Total, x lanes.Array) {
		states := t.NewArray(1, steps)
		t.Reduce(steps, []value{t.Const(0)}, func(i index, s []value) {
			states.Put(i, s[0])
			s[0] = t.MulAdd(s[0], t.Const(1.0/3), x.Get(first))
		})
		t.Terms(steps, func(i index) value { return t.Neg(t.Mul(states.Get(i), states.Get(i))) })
	}
}

func TestRunReturnsARefusal(t *testing.T) {
	device, err := cpu.New(cpu.Options{Threads: 1})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = device.Close() }()
	bits := func(t *lanes.Total, x lanes.Array) { t.Term(t.Xor(x.Get(first), t.Word(1<<63))) }
	p, row := compile(bits, 1, layout{16, false}, true), lanes.Stream{Values: []float64{1}, Starts: []int{0}}
	err = lanes.Run(t.Context(), device, lanes.Job{Lengths: []int{1}, Streams: []lanes.Stream{row, row, row}, Passes: []lanes.Pass{{Program: p}}})
	if !errors.Is(err, lanes.ErrNoGradient) {
		t.Errorf("Run returned %v", err)
	}
	if got := step(cpu.NewStepper(p), []float64{1})[2][0]; !math.IsNaN(got) {
		t.Errorf("stepping the refused program gave the gradient %v", got)
	}
}

// delayed passes a through two words of memory, so that it reaches the result only at the third call.
func delayed(b *lanes.Builder, a value) func(index) value {
	near, far := b.Scalar(b.Const(0)), b.Scalar(b.Const(0))
	return func(index) value {
		result := far.Get(first)
		far.Put(first, near.Get(first))
		near.Put(first, b.Add(near.Get(first), a))
		return result
	}
}

const long = 40

// Each loop's one recording is a valid program, which does less than the written-out loop.
func TestAGoVariableThatALoopChangesIsAnError(t *testing.T) {
	for name, f := range map[string]func(t *lanes.Total, a value){
		"a sum that folds": func(t *lanes.Total, a value) {
			s := t.Const(0)
			t.For(long, func(index) { s = t.Add(s, a) })
			t.Term(s)
		},
		"a constant": func(t *lanes.Total, a value) {
			s := t.Const(0)
			t.For(long, func(index) { s = t.Add(s, t.Const(0.37)) })
			t.Term(t.Mul(s, a))
		},
		"stored weights": func(t *lanes.Total, a value) {
			weights, w := t.NewArray(1, long), 1.0
			t.For(long, func(i index) {
				weights.Put(i, t.Const(w))
				w *= 0.9
			})
			t.Terms(long, func(i index) value { return t.Mul(a, weights.Get(i)) })
		},
		"beside a table of its own": func(t *lanes.Total, a value) {
			w := 1.0
			t.Terms(long, func(i index) value {
				w *= 0.9
				return t.Mul(t.Mul(a, t.Const(w)), t.Table(1, long, randomPoint(0, long)).Get(i))
			})
		},
		"beside a carried value": func(t *lanes.Total, a value) {
			w := 1.0
			t.Term(t.Mul(a, t.Reduce(long, []value{t.Const(0)}, func(_ index, s []value) {
				s[0] = t.Add(s[0], t.Const(w))
				w *= 0.9
			})[0]))
		},
	} {
		for _, derive := range []bool{false, true} {
			total := func(t *lanes.Total, x lanes.Array) { f(t, x.Get(first)) }
			if err := compile(total, 1, layout{16, false}, derive).Err(); err == nil || !strings.Contains(err.Error(), "Go variables") {
				t.Errorf("%s: got the error %v", name, err)
			}
			unrolled := func(t *lanes.Total, x lanes.Array) { t.Unrolled(func() { total(t, x) }) }
			if err := compile(unrolled, 1, layout{16, false}, derive).Err(); err != nil {
				t.Errorf("%s, written out: %v", name, err)
			}
		}
	}
}

func TestOnlyAWrittenOutLoopHasKnownIndices(t *testing.T) {
	for _, derive := range []bool{false, true} {
		compile(func(total *lanes.Total, _ lanes.Array) {
			var turns []int
			total.For(3, func(i index) {
				if turn, known := i.Plus(lanes.I(1)).Known(); known {
					turns = append(turns, turn)
				}
			})
			if derive && turns != nil || !derive && !slices.Equal(turns, []int{1, 2, 3}) {
				t.Errorf("gradient %v: the known indices are %v", derive, turns)
			}
		}, 1, layout{16, false}, derive)
	}
}

func TestWhatHasNoRuleIsAnError(t *testing.T) {
	for want, f := range map[string]func(t *lanes.Total, x lanes.Array, a value){
		"a Call": func(t *lanes.Total, x lanes.Array, _ value) {
			t.Term(t.Call(x, 1, func(in, out []float64) { out[0] = in[0] }).Get(first))
		},
		"bits": func(t *lanes.Total, _ lanes.Array, a value) { t.Term(t.Xor(a, t.Word(1<<63))) },
		"must not change Go variables": func(t *lanes.Total, _ lanes.Array, a value) {
			s := t.Const(0)
			t.Terms(17, func(index) value {
				s = t.MulAdd(s, t.Const(0.5), a)
				return s
			})
		},
		"pass it on with Reduce": func(t *lanes.Total, _ lanes.Array, a value) {
			t.For(long, func(index) { a = t.Mul(a, a) })
			t.Term(t.Neg(a))
		},
		"writes to the point": func(t *lanes.Total, x lanes.Array, a value) { x.Put(first, t.Mul(a, a)) },
		"random numbers": func(t *lanes.Total, _ lanes.Array, a value) {
			r := t.NewRandom(1, 0, t.Const(0), t.Const(0))
			t.Term(t.Sum(long, func(index) value { return t.Mul(a, r.Normal()) }))
		},
		"inside another": func(t *lanes.Total, x lanes.Array, _ value) { t.Gradient(x, func(*lanes.Total) {}) },
		"outside the loop": func(t *lanes.Total, _ lanes.Array, a value) {
			t.For(long, func(i index) { a = t.Add(a, t.Number(i)) })
			t.Term(t.Exp(a))
		},
		"a number for each of": func(t *lanes.Total, _ lanes.Array, a value) {
			t.Term(t.Reduce(1<<25, []value{a}, func(_ index, s []value) { s[0] = t.Mul(s[0], a) })[0])
		},
	} {
		for _, wide := range []bool{false, true} {
			err := compile(func(t *lanes.Total, x lanes.Array) { f(t, x, x.Get(first)) }, 6, layout{1, wide}, true).Err()
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("wide %v: got the error %v, want one with %q", wide, err, want)
			}
		}
	}
}

func TestATeamHasNoGradient(t *testing.T) {
	for _, f := range []density{
		func(t *lanes.Total, x lanes.Array) { t.Term(x.Gather(t.Const(0), t.Const(0))) },
		func(t *lanes.Total, x lanes.Array) {
			box := t.NewArray(1, 1)
			box.Scatter(t.Above(x.Get(first), 0), t.Const(0), t.Const(0), x.Get(first))
			t.Term(box.Get(first))
		},
		func(t *lanes.Total, x lanes.Array) {
			_, all := t.Scan(false, x.Get(first))
			t.Term(all[0])
		},
	} {
		b := lanes.NewBuilderIn(1, lanes.Layout{Team: lanes.TeamUnit})
		x := b.Read(0, 1, 2)
		b.Gradient(x, func(t *lanes.Total) { f(t, x) })
		if err := b.Finish().Err(); !errors.Is(err, lanes.ErrNoGradient) {
			t.Errorf("got the error %v", err)
		}
	}
}

func TestTheseHaveGradientsInEveryLayout(t *testing.T) {
	x := make([]float64, long+3)
	for i := range x {
		x[i] = math.Sin(float64(3*i + 1))
	}
	for name, f := range map[string]density{
		"stored states": storedStates(17),
		"carries that swap": func(t *lanes.Total, x lanes.Array) {
			t.Term(t.Reduce(long+1, []value{t.Const(0), x.Get(first)}, func(_ index, s []value) { s[0], s[1] = s[1], s[0] })[0])
		},
		"a While": func(t *lanes.Total, x lanes.Array) {
			going := func(s []value) lanes.Test { return t.Below(s[0], 3) }
			t.Term(t.While(1000, []value{x.Get(first)}, going, func(i index, s []value) { s[0] = t.MulAdd(x.Get(i), x.Get(i), s[0]) })[0])
		},
		"a store in an inner loop, whose result is not used": func(t *lanes.Total, x lanes.Array) {
			memory := t.Vector(3, x.Get)
			t.For(long, func(index) {
				t.Reduce(2, []value{x.Get(first)}, func(i index, s []value) { memory.Put(i, s[0]) })
			})
			t.Terms(3, memory.Get)
		},
		"a When": func(t *lanes.Total, x lanes.Array) {
			result := t.Scalar(t.Const(0))
			t.When(t.Above(x.Get(first), 0), func() { result.Put(first, x.Get(first)) })
			t.Term(result.Get(first))
		},
		"terms that pass a value on through memory": func(t *lanes.Total, x lanes.Array) { t.Terms(long, delayed(t.Builder, x.Get(first))) },
		"elements that do so": func(t *lanes.Total, x lanes.Array) {
			t.Term(t.Define(long, delayed(t.Builder, x.Get(first))).Get(lanes.I(9)))
		},
		"a variable and an array that change after their sum": func(t *lanes.Total, x lanes.Array) {
			a, weight := x.Get(first), t.Scalar(t.Const(2))
			a = t.Sum(long, func(i index) value { return t.Mul(t.Mul(a, weight.Get(first)), t.Number(i)) })
			weight.Put(first, t.Const(3))
			t.Term(a)
		},
		"a vector and a term in each turn": func(t *lanes.Total, x lanes.Array) {
			t.For(long, func(i index) { t.Term(t.Define(long, func(j index) value { return t.Mul(x.Get(i), x.Get(j)) }).Get(i)) })
		},
		"a table in each turn": func(t *lanes.Total, x lanes.Array) {
			t.Terms(long, func(i index) value {
				return t.Sum(long, func(j index) value { return t.Mul(x.Get(i), t.Table(1, long, randomPoint(0, long)).Get(j)) })
			})
		},
		"two indirect terms": func(t *lanes.Total, x lanes.Array) {
			table := t.Table(1, 3, []float64{2, 3, 7})
			t.For(2, func(i index) { t.Term(t.Exp(x.Get(t.Indirect(table, i).Plus(t.Indirect(table, i.Plus(lanes.I(1))))))) })
		},
		"NaN in elements that are never read": func(t *lanes.Total, x lanes.Array) {
			t.Term(t.Vector(long, func(i index) value { return t.Sqrt(x.Get(i)) }).Get(first))
		},
		"a product of two active vectors": func(t *lanes.Total, x lanes.Array) {
			row := func(i index) lanes.Array { return x.View(first, i, 1, 3) }
			t.Terms(long, func(i index) value { return t.Dot(row(i), row(first)) })
		},
		"a recursion on data, through memory": func(t *lanes.Total, x lanes.Array) {
			next := delayed(t.Builder, t.Const(0.1))
			t.Terms(long, func(i index) value { return t.Mul(x.Get(i), next(i)) })
		},
		"a recursion on data that swaps its carries": func(t *lanes.Total, x lanes.Array) {
			s := t.Reduce(21, []value{t.Const(1), t.Const(2)}, func(_ index, s []value) { s[0], s[1] = s[1], t.MulAdd(s[0], t.Const(0.1), s[1]) })
			t.Term(t.Mul(s[0], x.Get(first)))
		},
		"NaN in a branch that is not taken": func(t *lanes.Total, x lanes.Array) {
			roots := t.Define(long, func(i index) value { return t.Sqrt(x.Get(i)) })
			all := t.Sum(long, func(i index) value { return t.Exp(roots.Get(i)) })
			t.Term(t.Select(lanes.IsNaN(all), t.Const(0), all))
			t.Terms(long, func(i index) value {
				return t.Select(t.Above(x.Get(i), 0), t.Div(x.Get(first), roots.Get(i)), x.Get(i))
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, l := range layouts {
				checkGradient(t, f, x, l)
			}
		})
	}
}

func randomPoint(seed, n int) []float64 {
	r, x := rand.New(rand.NewPCG(uint64(seed), 1)), make([]float64, n)
	for i := range x {
		x[i] = 2*r.Float64() - 1
	}
	return x
}

func TestRandomProgramsHaveGradientsWithTheSameBitsUnrolledOrNot(t *testing.T) {
	for seed := range *seeds {
		f, x := conformance.RandomDensity(seed), randomPoint(seed, conformance.DensityDim)
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			wide := seed%3 == 0
			rolled := checkGradient(t, f, x, layout{1, wide})
			for _, unroll := range []int{3, 20}[:1+min(seed%5/4, 1)] {
				unrolled := step(cpu.NewStepper(compile(f, len(x), layout{unroll, wide}, true)), x)
				if !slices.Equal(rolled[1], unrolled[1]) || !slices.Equal(rolled[2], unrolled[2]) {
					t.Errorf("unrolled to %d, the results are\n%v, and not\n%v", unroll, unrolled[1:], rolled[1:])
				}
			}
		})
	}
}

var seeds = flag.Int("seeds", 60, "how many random programs to differentiate")

func TestEachPassKeepsTheResults(t *testing.T) {
	for seed := range 20 {
		b, x := lanes.NewBuilderIn(1, lanes.Layout{Unroll: 3, Wide: seed%2 == 0}), randomPoint(seed, conformance.DensityDim)
		point := b.Read(0, 1, len(x))
		total, gradient := b.Gradient(point, func(t *lanes.Total) { conformance.RandomDensity(seed)(t, point) })
		b.Write(1, b.Scalar(total))
		b.Write(2, gradient)
		var before []float64
		b.ShowPasses(func(pass string, p *ir.Program) {
			rows := [][]float64{x, {0}, make([]float64, len(x))}
			ir.Step([]*ir.Lane{p.NewLane(0, nil, rows)}, 0)
			if pass == "record" {
				rows[2] = nil
			}
			after := slices.Concat(rows[1], rows[2])
			if !floats.EqualApprox(before, after[:len(before)], 1e-12) || floats.HasNaN(after) {
				t.Errorf("seed %d: %s turned %v into %v", seed, pass, before, after)
			}
			before = after
		})
		b.Finish()
	}
}

func TestLoopsNestToAnyDepth(t *testing.T) {
	for _, l := range layouts[3:] {
		checkGradient(t, func(t *lanes.Total, x lanes.Array) {
			memory := t.Vector(x.Cols, x.Get)
			var nest func(depth int, at index, s value) value
			nest = func(depth int, at index, s value) value {
				body := func(i index, s []value) { s[0] = nest(depth+1, at.Plus(i), s[0]) }
				switch {
				case depth == 9:
					memory.Put(at, t.Mul(t.Add(memory.Get(at), s), t.Const(0.5)))
					return t.MulAdd(t.Mul(s, memory.Get(at)), t.Const(0.5), x.Get(at))
				case depth%4 == 3:
					return t.While(2, []value{s}, func(s []value) lanes.Test { return t.Below(s[0], 0.6) }, body)[0]
				}
				return t.Rolled(2, []value{s}, body)[0]
			}
			t.Term(nest(0, first, x.Get(first)))
		}, randomPoint(3, 10), l)
	}
}

// garch is the log-likelihood of GARCH(1,1), less a constant.
func garch(y []float64) density {
	return func(t *lanes.Total, x lanes.Array) {
		data, omega, alpha, beta := t.Data(y), x.Get(first), x.Get(lanes.I(1)), x.Get(lanes.I(2))
		t.Reduce(len(y), []value{t.Const(1)}, func(i index, variance []value) {
			square := t.Mul(data.Get(i), data.Get(i))
			t.Term(t.Mul(t.Add(t.Log(variance[0]), t.Div(square, variance[0])), t.Const(-0.5)))
			variance[0] = t.MulAdd(beta, variance[0], t.MulAdd(alpha, square, omega))
		})
	}
}

func TestARecursionsCodeDoesNotGrowWithItsSteps(t *testing.T) {
	short, long := garch(randomPoint(1, 100)), garch(randomPoint(1, 100_000))
	for _, l := range []layout{{16, false}, {16, true}} {
		checkGradient(t, long, []float64{0.1, 0.2, 0.6}, l)
		if p, q := compile(short, 3, l, true), compile(long, 3, l, true); p.Len() != q.Len() || q.Memory > 100_100 {
			t.Errorf("%+v: %d lines became %d, with %d words of memory", l, p.Len(), q.Len(), q.Memory)
		}
	}
}

func TestCholeskyAndSolves(t *testing.T) {
	for _, n := range []int{1, 3, 9, 18} {
		x := randomPoint(n, n*n+2*n)
		a, rhs := mat.NewSymDense(n, nil), mat.NewDense(n, 2, x[n*n:])
		for i := range n {
			x[i*n+i] += float64(n + 1)
			for j := range i + 1 {
				a.SetSym(i, j, x[i*n+j])
			}
		}
		var factor mat.Cholesky
		var solved mat.Dense
		if !factor.Factorize(a) || factor.SolveTo(&solved, rhs) != nil {
			t.Fatal("the matrix is not positive definite")
		}
		want := factor.LogDet()/2 + floats.Dot(solved.RawMatrix().Data, x[n*n:])
		f := func(t *lanes.Total, x lanes.Array) {
			matrix := func(from, cols int) lanes.Array {
				return t.Map(n, cols, func(i, j index) value { return x.Get(lanes.I(from).Plus(i.Times(cols)).Plus(j)) })
			}
			l, rhs := t.Cholesky(matrix(0, n)), matrix(n*n, 2)
			solved := t.SolveUpper(l.T(), t.SolveLower(l, rhs))
			t.Terms(n, func(i index) value { return t.Add(t.Log(l.At(i, i)), t.Dot(rhs.Row(i), solved.Row(i))) })
		}
		twice := func(t *lanes.Total, x lanes.Array) { t.For(2, func(index) { f(t, x) }) } // which needs tapes
		for _, l := range layouts {
			p := compile(f, len(x), l, true)
			if got := checkGradient(t, f, x, l)[1][0]; !(math.Abs(got-want) < 1e-12) || p.Memory > 12*n*n+50*n {
				t.Errorf("%d rows, %+v: got %v with %d words of memory, want %v", n, l, got, p.Memory, want)
			}
			checkGradient(t, twice, x, l)
		}
	}
}

func TestMisuseIsAnError(t *testing.T) {
	for name, misuse := range map[string]func(b *lanes.Builder){
		"a negative size":    func(b *lanes.Builder) { b.Map(-1, 2, func(_, _ index) value { return b.Const(0) }) },
		"a short table":      func(b *lanes.Builder) { b.Table(2, 2, []float64{1}) },
		"an index too large": func(b *lanes.Builder) { b.For(4, func(i index) { b.NewArray(1, 3).Put(i, b.Const(0)) }) },
		"another's value":    func(b *lanes.Builder) { b.Write(0, b.Scalar(b.Exp(1<<20))) },
		"a negative stream":  func(b *lanes.Builder) { b.Read(-1, 1, 1) },
		"a negative shift":   func(b *lanes.Builder) { b.ShiftLeft(b.Const(1), -1) },
		"no such comparison": func(b *lanes.Builder) { b.Flag(lanes.Test{X: b.Const(1), Compare: 7}) },
		"no team":            func(b *lanes.Builder) { b.NewArray(1, 1).Gather(b.Const(0), b.Const(0)) },
		"no square":          func(b *lanes.Builder) { b.Cholesky(b.NewArray(2, 3)) },
		"a second Finish":    func(b *lanes.Builder) { b.Finish() },
		"too much memory":    func(b *lanes.Builder) { b.NewArray(1<<15, 1<<15) },
		"a product's shapes": func(b *lanes.Builder) { b.Product(b.NewArray(2, 3), b.NewArray(2, 0)) },
		"a State in a loop":  func(b *lanes.Builder) { b.For(4, func(index) { b.State(1, 1, lanes.Filled(1, 0)) }) },
		"no data":            func(b *lanes.Builder) { b.Data(nil).Get(first) },
		"an index that left": func(b *lanes.Builder) {
			var left index
			b.For(4, func(i index) { left = i })
			b.Write(0, b.List(b.Number(left), b.NewArray(1, 4).Get(left)))
		},
	} {
		b := lanes.NewBuilder(1, false)
		b.Read(0, 1, 2)
		misuse(b)
		if b.Finish().Err() == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}
