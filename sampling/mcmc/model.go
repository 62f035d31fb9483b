package mcmc

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
)

// Model is a density over points without bounds. A formula's Model is one, as are
// [Program] and [Func].
type Model interface {
	// Dim returns the number of a point's coordinates.
	Dim() int
	// Names names what Report returns.
	Names() []string
	// LogDensity adds the terms of the log-density, up to a constant. A total that is not finite rejects the point.
	LogDensity(t *lanes.Total, x lanes.Array)
	// Report returns the vector to record of a point.
	Report(b *lanes.Builder, x lanes.Array) lanes.Array
}

// Constrained is a [Model] that can say how far a point is from its support. A start is then found
// in a support of any size, anywhere. A formula's Model is one.
type Constrained interface {
	// Outside adds a term for each constraint: 0 where it holds, and else minus the square of the amount by which it fails.
	Outside(t *lanes.Total, x lanes.Array)
}

// Program is a density written as lane code. It runs on any device, with automatic gradients.
type Program struct {
	Parameters []string
	Density    func(t *lanes.Total, x lanes.Array)
}

// Dim implements [Model].
func (p Program) Dim() int { return len(p.Parameters) }

// Names implements [Model].
func (p Program) Names() []string { return p.Parameters }

// LogDensity implements [Model].
func (p Program) LogDensity(t *lanes.Total, x lanes.Array) { p.Density(t, x) }

// Report implements [Model].
func (Program) Report(_ *lanes.Builder, x lanes.Array) lanes.Array { return x }

// Func returns a model whose log-density is a plain function, for the CPU only. gradient
// fills dst, and may be nil for Metropolis and Gibbs. Both are called from many
// goroutines, and must not change or keep x.
func Func(parameters []string, logDensity func(x []float64) float64, gradient func(dst, x []float64)) Model {
	return function{Program{parameters, func(t *lanes.Total, x lanes.Array) {
		t.Term(t.Call(x, 1, func(x, out []float64) { out[0] = logDensity(x) }).Get(first))
	}}, gradient}
}

type function struct {
	Program
	gradient func(dst, x []float64)
}

func differentiable(m Model) bool {
	f, plain := m.(function)
	return !plain || f.gradient != nil
}

// impossible is the log-density outside the support.
var impossible = math.Inf(-1)

// evaluate returns the log-density, which is -∞ where it is not finite, and perhaps its gradient.
func evaluate(b *lanes.Builder, m Model, x lanes.Array, withGradient bool) (density lanes.Value, gradient lanes.Array) {
	terms := func(t *lanes.Total) { m.LogDensity(t, x) }
	switch f, plain := m.(function); {
	case !withGradient:
		density, gradient = b.Total(terms), b.NewArray(1, 0)
	case plain:
		density, gradient = b.Total(terms), b.Call(x, x.Cols, func(x, dst []float64) { f.gradient(dst, x) })
	default:
		density, gradient = b.Gradient(x, terms)
	}
	return possible(b, density), gradient
}

func possible(b *lanes.Builder, density lanes.Value) lanes.Value {
	return b.Select(notFinite(b, density), b.Const(impossible), density)
}

func notFinite(b *lanes.Builder, x lanes.Value) lanes.Test { return lanes.IsNaN(b.Sub(x, x)) }
