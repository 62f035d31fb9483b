// Package transform maps unconstrained numbers onto simplexes, ordered vectors, correlation matrices and the like, as lane
// programs. The maps, their Jacobians and the order of the free numbers are those of Stan 2.39's Reference Manual
// ("Constraint Transforms"). A vector is a matrix of one row.
package transform

import (
	"fmt"
	"slices"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

type (
	builder = lanes.Builder
	value   = lanes.Value
	array   = lanes.Array
	index   = lanes.Index
)

var first = lanes.I(0)

// Transform is a constrained type.
type Transform struct {
	// Name is Stan's keyword.
	Name string
	// Free returns how many unconstrained numbers a value of that size has.
	Free func(rows, cols int) int
	// Constrain returns the value of a row of free numbers, and the logarithm of the Jacobian. It can be differentiated.
	Constrain func(b *lanes.Builder, free lanes.Array, rows, cols int) (x lanes.Array, logJacobian lanes.Value)
	// Inverse returns the free numbers of a value that meets the conditions.
	Inverse func(b *lanes.Builder, x lanes.Array) lanes.Array
	// Conditions are what the type demands of a value.
	Conditions []*Condition
}

// All has every constrained type.
var All = []*Transform{
	Ordered, PositiveOrdered, UnitVector, SumToZeroVector, SumToZeroMatrix, Simplex, RowStochastic, ColumnStochastic,
	CholeskyCorr, CholeskyCov, Corr, Cov,
}

// Named returns a type by its keyword.
func Named(name string) (*Transform, bool) {
	i := slices.IndexFunc(All, func(t *Transform) bool { return t.Name == name })
	if i < 0 {
		return nil, false
	}
	return All[i], true
}

// Unconstrain returns the free numbers of a value that is given row by row. The error says which condition it fails,
// in words that follow its name: "must sum to 1, not 2".
func (t *Transform) Unconstrain(values []float64, rows, cols int) ([]float64, error) {
	if len(values) != rows*cols || t.Free(rows, cols) < 0 {
		return nil, fmt.Errorf("cannot be a %s of %d×%d with %d numbers", t.Name, rows, cols, len(values))
	}
	b, n := lanes.NewBuilder(1, false), len(t.Conditions)
	results := make([]float64, n+t.Free(rows, cols))
	x, out := b.Table(rows, cols, values), b.State(1, len(results), lanes.Filled(len(results), 0))
	for k, c := range t.Conditions {
		out.Put(lanes.I(k), c.Measure(b, x))
	}
	out.View(first, lanes.I(n), 1, len(results)-n).Fill(t.Inverse(b, x).At)
	program := b.Finish()
	if err := program.Err(); err != nil {
		return nil, err
	}
	stepper := cpu.NewStepper(program)
	stepper.Step()
	stepper.State(results)
	for k, c := range t.Conditions {
		if measure := results[k]; !(c.Low <= measure && measure <= c.High) {
			return nil, fmt.Errorf(c.Words, measure)
		}
	}
	if slices.ContainsFunc(results[n:], numeric.NotFinite) {
		return nil, fmt.Errorf("must lie strictly inside the %s type, and not on its edge", t.Name)
	}
	return results[n:], nil
}
