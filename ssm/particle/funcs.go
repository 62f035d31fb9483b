package particle

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mote/mote/kernels/lanes"
)

// Funcs is a model as plain Go, for the CPU only and many times slower than a formula. Its
// functions are those of a [Model], are called from many goroutines, and must not keep
// their arguments. Those that draw fill dst.
type Funcs struct {
	States, Observed, Inputs, Parameters []string

	Move  func(dst []float64, r *rand.Rand, now Now, previous []float64)
	Weigh func(now Now, state []float64) float64
	// These may be nil.
	Guide      func(dst []float64, r *rand.Rand, now Now, previous []float64) (logRatio float64)
	Transition func(now Now, previous, state []float64) float64
	Emit       func(dst []float64, r *rand.Rand, now Now, state []float64)
}

// Now is what a plain function may use at one time, which counts from 1.
type Now struct {
	Time                         int
	Observed, Inputs, Parameters []float64
}

// Model returns the model that calls the functions.
func (f Funcs) Model() *Model {
	m, dim := &Model{States: f.States, Observed: f.Observed, Inputs: f.Inputs, Parameters: f.Parameters}, len(f.States)
	if f.Move != nil {
		m.Move = func(s Step, previous []lanes.Value) []lanes.Value { return call(s, previous, dim, f.Move) }
	}
	if f.Weigh != nil {
		m.Weigh = func(s Step, state []lanes.Value) lanes.Value {
			return call(s, state, 1, func(dst []float64, _ *rand.Rand, now Now, state []float64) { dst[0] = f.Weigh(now, state) })[0]
		}
	}
	if f.Guide != nil {
		m.Guide = func(s Step, previous []lanes.Value) ([]lanes.Value, lanes.Value) {
			out := call(s, previous, dim+1, func(dst []float64, r *rand.Rand, now Now, previous []float64) {
				dst[dim] = f.Guide(dst[:dim:dim], r, now, previous)
			})
			return out[:dim], out[dim]
		}
	}
	if f.Transition != nil {
		m.Transition = func(s Step, previous, state []lanes.Value) lanes.Value {
			return call(s, slices.Concat(previous, state), 1, func(dst []float64, _ *rand.Rand, now Now, both []float64) {
				dst[0] = f.Transition(now, both[:dim:dim], both[dim:])
			})[0]
		}
	}
	if f.Emit != nil {
		m.Emit = func(s Step, state []lanes.Value) []lanes.Value { return call(s, state, len(f.Observed), f.Emit) }
	}
	return m
}

// call passes a step to Go. A function that draws gets a generator that the particle's own numbers seed.
func call(s Step, args []lanes.Value, outputs int, f func(dst []float64, r *rand.Rand, now Now, args []float64)) []lanes.Value {
	head, draws := []lanes.Value{s.Time, s.Time, s.Time}, s.Random != nil
	if draws {
		head[1], head[2] = s.Random.Uniform(), s.Random.Uniform()
	}
	words := s.List(slices.Concat(head, s.Observed, s.Inputs, s.Parameters, args)...)
	sizes := [...]int{len(s.Observed), len(s.Inputs), len(s.Parameters), len(args)}
	return s.Call(words, outputs, func(in, out []float64) {
		var r *rand.Rand
		if draws {
			r = rand.New(rand.NewPCG(math.Float64bits(in[1]), math.Float64bits(in[2])))
		}
		var parts [len(sizes)][]float64
		for i, rest := 0, in[3:]; i < len(sizes); i++ {
			if n := sizes[i]; n > 0 {
				parts[i], rest = rest[:n:n], rest[n:]
			}
		}
		f(out, r, Now{int(in[0]), parts[0], parts[1], parts[2]}, parts[3])
	}).Values()
}
