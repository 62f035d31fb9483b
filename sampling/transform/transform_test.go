package transform_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/transform"
)

func shapes(t *transform.Transform) [][2]int {
	switch {
	case t == transform.CholeskyCov || strings.Contains(t.Name, "stochastic") || t == transform.SumToZeroMatrix:
		return [][2]int{{1, 1}, {3, 2}, {10, 7}}
	case strings.Contains(t.Name, "co"):
		return [][2]int{{1, 1}, {3, 3}, {9, 9}}
	}
	return [][2]int{{1, 1}, {1, 3}, {1, 40}}
}

// Stan's own values and Jacobians are among the Stan library's fixtures. These sizes reach the loops that are not written out.
func TestInversesAndGradients(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, tr := range transform.All {
		for k, shape := range shapes(tr) {
			rows, cols := shape[0], shape[1]
			n := tr.Free(rows, cols)
			b := lanes.NewBuilderIn(1, lanes.Layout{Unroll: 4, Wide: k == 2})
			in := b.Read(0, 1, n+1)
			free := in.View(lanes.I(0), lanes.I(0), 1, n)
			y, gradient := b.Gradient(in, func(total *lanes.Total) {
				x, logJacobian := tr.Constrain(b, free, rows, cols)
				total.Term(logJacobian)
				b.For(rows, func(i lanes.Index) {
					total.Terms(cols, func(j lanes.Index) lanes.Value { return b.Mul(x.At(i, j), b.Sqrt(b.Number(i.Times(2).Plus(j)))) })
				})
			})
			x, _ := tr.Constrain(b, free, rows, cols)
			for slot, a := range []lanes.Array{b.Scalar(y), gradient, x} {
				b.Write(1+slot, a)
			}
			program := b.Finish()
			if program.Err() != nil {
				t.Fatalf("%s%v: %v", tr.Name, shape, program.Err())
			}
			s := cpu.NewStepper(program)
			at := func(u []float64) float64 {
				copy(s.Rows[0], u)
				s.Step()
				return s.Rows[1][0]
			}
			u := make([]float64, n+1)
			for i := range u {
				u[i] = random.NormFloat64() / 2
			}
			want := fd.Gradient(nil, at, u, &fd.Settings{Formula: fd.Central})
			if at(u); !floats.EqualApprox(s.Rows[2], want, 1e-6) {
				t.Errorf("%s%v: the gradient is %v, want %v", tr.Name, shape, s.Rows[2], want)
			}
			if u = u[:n]; tr == transform.UnitVector {
				floats.Scale(1/floats.Norm(u, 2), u)
			}
			if back, err := tr.Unconstrain(s.Rows[3], rows, cols); err != nil || !floats.EqualApprox(back, u, 1e-10) {
				t.Errorf("%s%v: the inverse is %v, %v, want %v", tr.Name, shape, back, err, u)
			}
			if spoilt := slices.Clone(s.Rows[3]); n > 1 {
				spoilt[0] = math.NaN()
				if _, err := tr.Unconstrain(spoilt, rows, cols); err == nil {
					t.Errorf("%s%v takes a NaN", tr.Name, shape)
				}
			}
		}
	}
}

func TestConditions(t *testing.T) {
	for _, c := range []struct {
		name   string
		rows   int
		values []float64
		want   string
	}{
		{"ordered", 1, []float64{1, 3, 3}, "must rise from each element to the next, not by 0"},
		{"positive_ordered", 1, []float64{-1, 3}, "no negative element, and has -1"},
		{"unit_vector", 1, []float64{1, 1}, "squares sum to 2"},
		{"sum_to_zero_vector", 1, []float64{1, -3}, "must sum to 0, not -2"},
		{"sum_to_zero_matrix", 2, []float64{1, -1, 1, -1}, "columns that sum to 0"},
		{"simplex", 1, []float64{1.5, -0.5}, "has -0.5"},
		{"simplex", 1, []float64{1, 0}, "not on its edge"},
		{"row_stochastic_matrix", 2, []float64{0.5, 0.25, 0.5, 0.75}, "rows that sum to 1"},
		{"column_stochastic_matrix", 2, []float64{0.5, 0.5, 0.25, 0.75}, "columns that sum to 1"},
		{"cholesky_factor_cov", 2, []float64{1, 2, 0, 1}, "has 2 above its diagonal"},
		{"cholesky_factor_cov", 1, []float64{1, 0}, "cannot be a cholesky_factor_cov of 1×2"},
		{"cholesky_factor_corr", 2, []float64{1, 0, 1, 1}, "rows of length 1"},
		{"cov_matrix", 2, []float64{1, 0.5, 0, 1}, "symmetric"},
		{"cov_matrix", 2, []float64{1, 2, 2, 1}, "positive definite"},
		{"corr_matrix", 2, []float64{1, 0, 0, 2}, "1 on its diagonal, not 2"},
	} {
		tr, _ := transform.Named(c.name)
		if _, err := tr.Unconstrain(c.values, c.rows, len(c.values)/c.rows); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s%v: got the error %v, want %q", c.name, c.values, err, c.want)
		}
	}
}
