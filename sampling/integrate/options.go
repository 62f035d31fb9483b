package integrate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mote/mote/internal/numeric"
)

// Method is a way to place points and to weigh them.
type Method string

// The methods.
const (
	Plain           Method = "plain"
	Importance      Method = "importance" // from the variables' proposals, or else from ones that pilot runs fit
	ControlVariates Method = "control"
	Stratified      Method = "stratified"
	Antithetic      Method = "antithetic"
	Sobol           Method = "sobol"
)

// Allocation is how [Stratified] shares points between its strata, which are of equal probability.
type Allocation string

// The allocations.
const (
	Proportional Allocation = "proportional"
	Neyman       Allocation = "neyman" // by each stratum's standard deviation in a pilot run
)

// The defaults and the limits of a run.
const (
	DefaultN     = 1 << 20
	DefaultLimit = 1 << 30 // of a run to a tolerance
	MinN         = 4
	MaxN         = 1 << 40
	MaxStrata    = 1 << 20
)

// Options says how to integrate. The zero value takes [DefaultN] scrambled Sobol points.
type Options struct {
	Method Method
	// N is the number of evaluations, pilot runs included. It is rounded up to whole pairs, or by
	// at most 1/32 to whole scrambles. With a tolerance it is their limit.
	N int
	// The run stops when the 95% interval reaches no further from the estimate than
	// Tolerance, or than RelativeTolerance times the estimate.
	Tolerance, RelativeTolerance float64
	Allocation                   Allocation // Proportional by default
	Strata                       int        // at most; by default 256, or fewer if each would get under 64 points
	Seed                         uint64
	// Progress gets counts of evaluations. With a tolerance, total is a forecast.
	Progress func(done, total int)
}

func (o Options) tolerant() bool { return o.Tolerance > 0 || o.RelativeTolerance > 0 }

func (o Options) withDefaults() Options {
	if o.tolerant() {
		o.N = cmp.Or(o.N, DefaultLimit)
	}
	o.Method, o.N = cmp.Or(o.Method, Sobol), cmp.Or(o.N, DefaultN)
	if o.Method == Stratified {
		o.Allocation = cmp.Or(o.Allocation, Proportional)
	}
	return o
}

// planned is the number of evaluations that pilot runs, strata and controls are sized for.
func (o Options) planned() int {
	if o.tolerant() {
		return min(o.N, 1<<17)
	}
	return o.N
}

func (o Options) check(p Problem) error {
	const fewestInStratum, fewestForControl = 8, 4
	o = o.withDefaults()
	switch {
	case !slices.Contains([]Method{Plain, Importance, ControlVariates, Stratified, Antithetic, Sobol}, o.Method):
		return fmt.Errorf("there is no method %q", o.Method)
	case !slices.Contains([]Allocation{"", Proportional, Neyman}, o.Allocation):
		return fmt.Errorf("there is no allocation %q", o.Allocation)
	case o.N < MinN || o.N > MaxN:
		return fmt.Errorf("the number of evaluations must be from %d to 2^40, not %d", MinN, o.N)
	case min(o.Tolerance, o.RelativeTolerance) < 0 || !numeric.Finite(o.Tolerance+o.RelativeTolerance):
		return errors.New("a tolerance must be positive and finite")
	case o.Method != Stratified && (o.Allocation != "" || o.Strata != 0):
		return fmt.Errorf("strata and their allocation are for the method %s, not %s", Stratified, o.Method)
	case o.Strata < 0 || o.Strata > MaxStrata:
		return fmt.Errorf("the number of strata must be from 1 to %d, not %d", MaxStrata, o.Strata)
	case o.N < fewestInStratum*o.Strata:
		return fmt.Errorf("%d strata need at least %d evaluations", o.Strata, fewestInStratum*o.Strata)
	case o.Method != ControlVariates && len(p.Controls) > 0:
		return fmt.Errorf("controls are for the method %s, not %s", ControlVariates, o.Method)
	case o.N < fewestForControl*len(p.Controls):
		return fmt.Errorf("%d controls need at least %d evaluations", len(p.Controls), fewestForControl*len(p.Controls))
	case o.Method == Plain && p.proposes():
		return fmt.Errorf("the method %s takes no proposal: choose %s", Plain, Importance)
	}
	return p.check()
}
