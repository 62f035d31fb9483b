package integrate

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/qmc"
)

// Function is a function of a point, whose vector holds the variables in order.
// A *formula.Expression is one.
type Function interface {
	Eval(b *lanes.Builder, x lanes.Array) lanes.Value
}

// LaneFunc is a [Function] written with a [lanes.Builder].
type LaneFunc func(b *lanes.Builder, x lanes.Array) lanes.Value

// Eval implements [Function].
func (f LaneFunc) Eval(b *lanes.Builder, x lanes.Array) lanes.Value { return f(b, x) }

// Func is a [Function] in plain Go, for the CPU only. It is called from many goroutines, and must not keep x.
type Func func(x []float64) float64

// Eval implements [Function].
func (f Func) Eval(b *lanes.Builder, x lanes.Array) lanes.Value {
	return b.Call(x, 1, func(in, out []float64) { out[0] = f(in) }).Get(lanes.I(0))
}

// Problem is an integral.
type Problem struct {
	Integrand Function
	Over      []Variable
	// LogWeight, if set, multiplies the integrand by its exponential, which may be past the range of a float64.
	LogWeight Function
	// SelfNormalise divides by the integral of the weight, so that the result is a weighted average.
	SelfNormalise bool
	// Controls are for [ControlVariates], which makes its own if there are none.
	Controls []Control
}

// Variable is integrated over a range, or averaged over a distribution.
type Variable struct {
	Name         string
	Len          int                // of a vector of like elements; 0 for a scalar
	Low, High    float64            // of the range; either may be infinite
	Distribution *dist.Distribution // in place of a range
	Proposal     *dist.Distribution // to draw from instead, with importance weights
}

// Control is a function whose integral over the same variables, without any LogWeight, is known.
type Control struct {
	Function Function
	Integral float64
}

// The limits of a problem.
const (
	MaxDim      = qmc.MaxDim
	MaxControls = 64
)

func (v Variable) size() int { return max(v.Len, 1) }

func (v Variable) infinite() bool { return v.Distribution == nil && !numeric.Finite(v.High-v.Low) }

// Dim returns the number of coordinates of a point.
func (p Problem) Dim() (n int) {
	for _, v := range p.Over {
		n += min(v.size(), MaxDim+1)
	}
	return n
}

func (p Problem) proposes() bool {
	return slices.ContainsFunc(p.Over, func(v Variable) bool { return v.Proposal != nil })
}

// names returns a name for each coordinate.
func (p Problem) names() (names []string) {
	for _, v := range p.Over {
		if v.Len == 0 {
			names = append(names, v.Name)
		}
		for i := range v.Len {
			names = append(names, fmt.Sprintf("%s[%d]", v.Name, i+1))
		}
	}
	return names
}

func (p Problem) check() error {
	switch {
	case p.Integrand == nil || len(p.Over) == 0:
		return errors.New("an integral needs an integrand and a variable")
	case p.Dim() > MaxDim:
		return fmt.Errorf("an integral has at most %d dimensions", MaxDim)
	case len(p.Controls) > MaxControls:
		return fmt.Errorf("there are %d controls, and the limit is %d", len(p.Controls), MaxControls)
	}
	for i, c := range p.Controls {
		if c.Function == nil || !numeric.Finite(c.Integral) {
			return fmt.Errorf("control %d needs a function and a finite integral", i+1)
		}
	}
	for _, v := range p.Over {
		if err := v.check(); err != nil {
			return err
		}
	}
	return nil
}

func (v Variable) check() error {
	switch ranged := v.Distribution == nil; {
	case v.Len < 0:
		return fmt.Errorf("%s cannot have %d elements", v.Name, v.Len)
	case !ranged && (v.Low != 0 || v.High != 0):
		return fmt.Errorf("%s has both a range and a distribution: give one", v.Name)
	case ranged && (v.Low >= v.High || math.IsNaN(v.High-v.Low)):
		return fmt.Errorf("the range of %s, from %v to %v, is empty: put the lower bound first", v.Name, v.Low, v.High)
	case v.infinite() && numeric.Finite(v.Low) && numeric.Finite(v.High):
		return fmt.Errorf("the range of %s is too wide for a float64: make it infinite", v.Name)
	case v.Proposal == nil:
		return nil
	case v.Proposal.Discrete != (!ranged && v.Distribution.Discrete):
		return fmt.Errorf("%s and its proposal must be both discrete or both continuous", v.Name)
	}
	low, high := v.support()
	if least, most := (Variable{Distribution: v.Proposal}).support(); least > low || most < high {
		return fmt.Errorf("%s runs from %v to %v, and its proposal only from %v to %v: choose one that covers it",
			v.Name, low, high, least, most)
	}
	return nil
}

// support returns the range, or else the quantiles of 0 and 1, which fold to constants.
func (v Variable) support() (low, high float64) {
	if v.Distribution == nil {
		return v.Low, v.High
	}
	b := lanes.NewBuilder(1, false)
	low, _ = b.Known(v.Distribution.Inverse(b, b.Const(0)))
	high, _ = b.Known(v.Distribution.Inverse(b, b.Const(1)))
	return low, high
}
