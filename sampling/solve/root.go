package solve

// Newton's method, whose step is halved until the sum of the squares falls (Dennis and Schnabel 1996, section 6.5).
// By the implicit function theorem, a root of f(x, θ) has ∂x/∂θ = -(∂f/∂x)⁻¹·∂f/∂θ.

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/linalg"
)

// Root is a system of as many equations as unknowns.
type Root struct {
	// Residual takes the unknowns and the parameters.
	Residual          Function
	Guess, Parameters lanes.Array
	// Tolerance is the greatest length of the residual at a root.
	Tolerance float64
	MaxSteps  int
}

// Solve returns a root. It goes on until the residual stops falling, which costs a step or two more than the tolerance does.
func (r Root) Solve(b *lanes.Builder) lanes.Array {
	const squares, gain = 0, 1
	const mostHalvings = 40
	defer b.DoubtBranches()()
	n, x := r.Guess.Cols, join(b, r.Guess, r.Parameters)
	// newton returns the step, and beside it minus the derivatives by the parameters.
	newton := func() array {
		f, slopes := b.Jacobian(x, n, r.Residual)
		rhs := b.NewArray(n, 1+r.Parameters.Cols)
		columns(rhs, 0, 1).Fill(f.T().At)
		columns(rhs, 1, r.Parameters.Cols).Fill(columns(slopes, n, r.Parameters.Cols).At)
		return linalg.Factorise(b, columns(slopes, 0, n)).Solve(rhs)
	}
	squaresAt := func(x array) value { return b.Min(linalg.Squares(b, r.Residual(x)), b.Const(math.Inf(1))) }

	falling := func(v []value) lanes.Test { return b.Above(v[gain], 0) }
	last := b.While(r.MaxSteps, []value{squaresAt(x), b.Const(1)}, falling, func(_ index, v []value) {
		step, trial, before := newton(), b.Map(1, x.Cols, x.At), v[squares]
		// Within the tolerance, a whole step that fails has met rounding.
		floor := b.Select(b.Below(before, r.Tolerance*r.Tolerance), b.Const(0.75), b.Const(0))
		failing := func(u []value) lanes.Test {
			return lanes.IsLess(floor, b.Select(lanes.IsLess(u[0], before), floor, u[1]))
		}
		after := b.While(mostHalvings, []value{before, b.Const(1)}, failing, func(_ index, u []value) {
			columns(trial, 0, n).Fill(func(_, j index) value { return b.MulSub(u[1], step.At(j, first), x.Get(j)) })
			u[0], u[1] = squaresAt(trial), b.Mul(u[1], b.Const(0.5))
		})[0]
		better := lanes.IsLess(after, before)
		columns(x, 0, n).Fill(func(_, j index) value { return b.Select(better, trial.Get(j), x.Get(j)) })
		v[squares], v[gain] = b.Min(after, before), b.Flag(better)
	})

	step := newton()
	return b.Define(n, func(j index) value {
		root := nanUnless(b, b.Below(last[squares], r.Tolerance*r.Tolerance), x.Get(j))
		return b.Neg(withSlopes(b, b.Neg(root), columns(step.Row(j), 1, r.Parameters.Cols), r.Parameters))
	})
}
