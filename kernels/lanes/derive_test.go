package lanes_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"pgregory.net/rapid"

	_ "github.com/mote/mote/internal/seeded"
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
	b := lanes.NewBuilder(1, false)
	b.Unroll, b.Wide = l.unroll, l.wide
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

// checkGradient reports whether the gradient was given. If so it must match finite differences of the written-out program.
func checkGradient(t rapid.TB, f density, x []float64, l layout) bool {
	t.Helper()
	p := compile(f, len(x), l, true)
	if p.Err() != nil {
		return false
	}
	plain := cpu.NewStepper(compile(f, len(x), layout{math.MaxInt, false}, false))
	total := func(x []float64) float64 { return step(plain, x)[1][0] }
	got, want := step(cpu.NewStepper(p), x), fd.Gradient(nil, total, x, &fd.Settings{Formula: fd.Central})
	if !(math.Abs(got[1][0]-total(x)) <= 1e-11*(1+math.Abs(total(x)))) {
		t.Fatalf("%+v: the total is %v, want %v", l, got[1][0], total(x))
	}
	for i := range want {
		if !(math.Abs(got[2][i]-want[i]) <= 1e-5*(1+math.Abs(want[i]))) {
			t.Fatalf("%+v: the gradient is %v, want %v", l, got[2], want)
		}
	}
	return true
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

func TestARecursionIsRightOrRefusedByRun(t *testing.T) {
	if !checkGradient(t, storedStates(16), []float64{1}, layout{16, false}) {
		t.Error("a loop that is written out was refused")
	}
	device, err := cpu.New(cpu.Options{Threads: 1})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = device.Close() }()
	p, row := compile(storedStates(17), 1, layout{16, false}, true), lanes.Stream{Values: []float64{1}, Starts: []int{0}}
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
			if err := compile(total, 1, layout{long, false}, derive).Err(); err != nil {
				t.Errorf("%s, written out: %v", name, err)
			}
		}
	}
}

func TestWhatHasNoRuleIsAnError(t *testing.T) {
	for want, f := range map[string]func(t *lanes.Total, x lanes.Array, a value){
		"result of a Reduce": func(t *lanes.Total, _ lanes.Array, a value) {
			t.Term(t.Reduce(long, []value{t.Const(0), a}, func(_ index, s []value) { s[0], s[1] = s[1], s[0] })[0])
		},
		"a While": func(t *lanes.Total, _ lanes.Array, a value) {
			t.Term(t.While(9, []value{a}, func(s []value) lanes.Test { return t.Below(s[0], 9) }, func(_ index, s []value) { s[0] = t.Add(s[0], a) })[0])
		},
		"a When": func(t *lanes.Total, _ lanes.Array, a value) {
			result := t.Scalar(t.Const(0))
			t.When(t.Above(a, 0), func() { result.Put(first, a) })
			t.Term(result.Get(first))
		},
		"a Call": func(t *lanes.Total, x lanes.Array, _ value) {
			t.Term(t.Call(x, 1, func(in, out []float64) { out[0] = in[0] }).Get(first))
		},
		"team-mate": func(t *lanes.Total, x lanes.Array, _ value) { t.Term(x.Peek(t.Const(0), t.Const(0))) },
		"a team": func(t *lanes.Total, _ lanes.Array, a value) {
			box := t.NewArray(1, 1)
			box.Poke(t.Above(a, 0), t.Const(0), t.Const(0), a)
			t.Term(box.Get(first))
		},
		"bits":                           func(t *lanes.Total, _ lanes.Array, a value) { t.Term(t.Xor(a, t.Word(1<<63))) },
		"write a recursion as a Go loop": func(t *lanes.Total, _ lanes.Array, a value) { t.Terms(long, delayed(t.Builder, a)) },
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
		"called again": func(t *lanes.Total, _ lanes.Array, a value) {
			t.Term(t.Define(long, delayed(t.Builder, a)).Get(lanes.I(9)))
		},
		"writes to the point": func(t *lanes.Total, x lanes.Array, a value) { x.Put(first, t.Mul(a, a)) },
		"and then computes something else": func(t *lanes.Total, _ lanes.Array, a value) {
			a = t.Sum(long, func(i index) value { return t.Mul(a, t.Number(i)) })
			t.Term(a)
		},
		"arrays that it reads": func(t *lanes.Total, _ lanes.Array, a value) {
			weight := t.Scalar(t.Const(2))
			t.Term(t.Sum(long, func(index) value { return t.Mul(a, weight.Get(first)) }))
			weight.Put(first, t.Const(3))
		},
		"random numbers": func(t *lanes.Total, _ lanes.Array, a value) {
			r := t.NewRandom(1, 0, t.Const(0), t.Const(0))
			t.Term(t.Sum(long, func(index) value { return t.Mul(a, r.Normal()) }))
		},
		"Define is called inside": func(t *lanes.Total, _ lanes.Array, a value) {
			t.Terms(long, func(index) value { return t.Define(2, func(index) value { return a }).Get(first) })
		},
		"inside another":    func(t *lanes.Total, x lanes.Array, _ value) { t.Gradient(x, func(*lanes.Total) {}) },
		"with Terms, and c": func(t *lanes.Total, _ lanes.Array, a value) { t.For(long, func(index) { t.Term(a) }) },
		"outside the loop": func(t *lanes.Total, _ lanes.Array, a value) {
			t.For(long, func(i index) { a = t.Add(a, t.Number(i)) })
			t.Term(t.Exp(a))
		},
		"nest more than": func(t *lanes.Total, x lanes.Array, _ value) {
			var nest func(depth int) value
			nest = func(depth int) value {
				if depth == 0 {
					return x.Get(first)
				}
				return t.Sum(2, func(index) value { return nest(depth - 1) })
			}
			t.Term(nest(lanes.MaxDepth + 1))
		},
		"two indirect": func(t *lanes.Total, x lanes.Array, _ value) {
			table := t.Table(1, 2, []float64{2, 3})
			t.Term(x.Get(t.Indirect(table, first).Plus(t.Indirect(table, lanes.I(1)))))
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

func TestTheseHaveGradientsInEveryLayout(t *testing.T) {
	x := make([]float64, long+3)
	for i := range x {
		x[i] = math.Sin(float64(3*i + 1))
	}
	for name, f := range map[string]density{
		"a product of two active vectors": func(t *lanes.Total, x lanes.Array) {
			row := func(i index) lanes.Array { return x.View(first, i, 1, 3) }
			t.Terms(long, func(i index) value { return t.Dot(row, i, row(first)) })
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
			t.Term(t.Select(lanes.Missing(all), t.Const(0), all))
			t.Terms(long, func(i index) value {
				return t.Select(t.Above(x.Get(i), 0), t.Div(x.Get(first), roots.Get(i)), x.Get(i))
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, l := range layouts {
				if !checkGradient(t, f, x, l) {
					t.Errorf("%+v: %v", l, compile(f, len(x), l, true).Err())
				}
			}
		})
	}
}

// A program is a tree of expressions, some of which loop, branch or write to memory.
type expression struct {
	kind, n int
	args    []expression
}

const (
	kindPoint = iota
	kindConstant
	kindCounter
	kindLocal // the innermost carried value, or else the word of memory
	kindMemory
	kindAdd
	kindMultiply
	kindSelect
	kindSum
	kindDefine
	kindReduce
	kindStates
	kindStore
	kindWhen
	kindWhile
	kinds
)

func drawExpression(t *rapid.T, depth, loops int) expression {
	most := kinds - 1
	if depth == 0 {
		most = kindMemory
	} else if loops == 0 {
		most = kindSelect
	}
	// rapid favours small numbers, and a remainder does not.
	e := expression{kind: rapid.IntRange(0, 1<<20).Draw(t, "kind") % (most + 1), n: rapid.SampledFrom([]int{3, 17, 33}).Draw(t, "turns")}
	if e.kind >= kindSum {
		loops--
	}
	for i := 0; i < 2 && e.kind >= kindAdd; i++ {
		e.args = append(e.args, drawExpression(t, depth-1, loops))
	}
	return e
}

// recorder records expressions. Every result is small, so that differences are accurate.
type recorder struct {
	*lanes.Builder
	x, memory lanes.Array
	counter   index
	local     *value
}

func (r recorder) at(i index, local *value, e expression) value {
	r.counter, r.local = i, local
	return r.record(e)
}

func (r recorder) squash(v value) value { return r.Div(v, r.Sqrt(r.MulAdd(v, v, r.Const(1)))) }

func (r recorder) record(e expression) value {
	switch {
	case e.kind == kindPoint:
		return r.x.Get(lanes.I(e.n % 2))
	case e.kind == kindConstant:
		return r.Const(float64(e.n) / 41)
	case e.kind == kindCounter:
		return r.Mul(r.Number(r.counter), r.Const(0.03))
	case e.kind == kindLocal && r.local != nil:
		return *r.local
	case e.kind <= kindMemory:
		return r.memory.Get(first)
	}
	return r.squash(r.combine(e, e.args[0], e.args[1]))
}

func (r recorder) combine(e, p, q expression) value {
	half, share := r.Const(0.5), r.Const(1/float64(e.n))
	switch e.kind {
	case kindAdd:
		return r.Add(r.record(p), r.record(q))
	case kindMultiply:
		return r.Mul(r.record(p), r.record(q))
	case kindSelect:
		v := r.Add(r.record(p), r.Const(-0.123))
		return r.Select(r.Above(v, 0), r.Mul(v, r.Sqrt(v)), r.record(q))
	case kindSum:
		return r.MulAdd(r.Sum(e.n, func(i index) value { return r.at(i, r.local, p) }), share, r.record(q))
	case kindDefine:
		v := r.Define(e.n, func(i index) value { return r.at(i, r.local, p) })
		return r.MulAdd(r.Sum(e.n, v.Get), share, r.record(q))
	case kindReduce, kindStates:
		states := r.NewArray(1, e.n)
		last := r.Reduce(e.n, []value{r.record(p)}, func(i index, s []value) {
			before := s[0]
			states.Put(i, before)
			s[0] = r.Mul(r.Add(before, r.at(i, &before, q)), half)
		})
		if e.kind == kindReduce {
			return last[0]
		}
		return r.Mul(r.Sum(e.n, states.Get), share)
	case kindStore:
		before := r.record(q)
		r.memory.Put(first, r.record(p))
		return before
	case kindWhen:
		r.When(r.Above(r.record(p), 0.123), func() { r.memory.Put(first, r.record(q)) })
		return half
	}
	going := func(s []value) lanes.Test { return r.Below(s[1], 2.5) }
	return r.While(4, []value{r.record(p), r.x.Get(lanes.I(2))}, going, func(_ index, s []value) {
		before := s[0]
		s[0], s[1] = r.Mul(r.Add(before, r.at(r.counter, &before, q)), half), r.Add(s[1], r.Const(1))
	})[0]
}

// writes reports whether an expression changes memory.
func (e expression) writes() bool {
	return e.kind == kindStore || e.kind == kindWhen || e.args != nil && (e.args[0].writes() || e.args[1].writes())
}

// unordered reports whether a vector's elements write to memory, which Define does not allow.
func (e expression) unordered() bool {
	return e.args != nil && (e.kind == kindDefine && e.args[0].writes() || e.args[0].unordered() || e.args[1].unordered())
}

func TestRandomProgramsAreRightOrRefused(t *testing.T) {
	outcomes := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		once, often := drawExpression(t, 3, 2), drawExpression(t, 2, 1)
		if once.unordered() || often.unordered() {
			return
		}
		f := func(t *lanes.Total, x lanes.Array) {
			r := recorder{Builder: t.Builder, x: x, memory: t.Scalar(t.Const(0.3))}
			t.Term(r.record(once))
			t.Terms(18, func(i index) value { return r.at(i, nil, often) })
		}
		t.Log(once, often)
		for _, l := range []layout{{1, false}, {16, true}} {
			outcomes[checkGradient(t, f, []float64{0.37, -0.81, 0.2}, l)]++
		}
	})
	if outcomes[true] < outcomes[false]/2 || outcomes[false] == 0 {
		t.Errorf("%d gradients were given and %d refused", outcomes[true], outcomes[false])
	}
}
