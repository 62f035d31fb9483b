package formula

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

// inParts returns the sum of a model's parts, and of their gradients.
func inParts(m *Model, l layout, parts int, x []float64) []float64 {
	b := lanes.NewBuilderIn(1, lanes.Layout{Unroll: l.unroll, Wide: l.wide})
	point, sums := b.Vector(len(x), b.Table(1, len(x), x).Get), make([]float64, 1+len(x))
	for part := range parts {
		density, gradient := b.Gradient(point, func(t *lanes.Total) {
			t.Restrict(part, parts)
			m.LogDensity(t, point)
		})
		b.Write(2*part, b.Scalar(density))
		b.Write(2*part+1, gradient)
	}
	s := cpu.NewStepper(b.Finish())
	s.Step()
	for part := range parts {
		sums[0] += s.Rows[2*part][0]
		floats.Add(sums[1:], s.Rows[2*part+1])
	}
	return sums
}

func TestProductsOfAnySizeAndTheirParts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows, cols := rapid.IntRange(17, 150).Draw(t, "rows"), rapid.OneOf(rapid.IntRange(2, 20), rapid.IntRange(130, 145)).Draw(t, "columns")
		shift := rapid.IntRange(0, 9).Draw(t, "shift")
		x, y := normals(1, rows*cols), normals(2, rows)
		floats.Scale(1/math.Sqrt(float64(cols)), x)
		text := fmt.Sprintf("param s, b[cols(X)]; s ~ normal(0, 1); y[%d:] ~ normal(dot(X, b)[%[1]d:] * sin(dot(X, s * b)[:%d]), 1)", shift+1, rows-shift)
		m := must(bindText(text, datasets.Variables{"X": matrix(rows, x...), "y": vector(y...)}))
		layouts := []layout{{16, false}, {16, true}, {1, true}}[rapid.IntRange(0, 2).Draw(t, "layout"):][:1]
		checkDensityIn(t, layouts, m, func(u []float64) float64 {
			product := func(i int) float64 { return floats.Dot(x[i*cols:][:cols], u[1:]) }
			return logNormal(u[0], 0, 1) + total(rows-shift, func(i int) float64 {
				return logNormal(y[i+shift], product(i+shift)*math.Sin(u[0]*product(i)), 1)
			})
		})
		point := normals(3, m.Dim())
		whole, parts := evaluator(m, layouts[0])(point), inParts(m, layouts[0], rapid.IntRange(2, 5).Draw(t, "parts"), point)
		for i, want := range append([]float64{whole.density}, whole.gradient...) {
			if !near(parts[i], want, 1e-11) {
				t.Fatalf("word %d of the parts adds up to %v, want %v", i, parts[i], want)
			}
		}
	})
}

// A formula cannot ask for these, but lane code can.
func TestProductsThatStartAlikeStayApart(t *testing.T) {
	const rows, cols, fewer = 40, 20, 18
	x, u, zero := normals(1, rows*cols), normals(2, cols), lanes.I(0)
	want := make([]float64, 1+cols)
	for i := range rows {
		for _, row := range [][]float64{x[i*cols:][:cols], x[i*cols:][:fewer], x[:cols]} {
			want[0] += floats.Dot(row, u[:len(row)])
			floats.Add(want[1:][:len(row)], row)
		}
	}
	for _, l := range layouts {
		b := lanes.NewBuilderIn(1, lanes.Layout{Unroll: l.unroll, Wide: l.wide})
		table, point := b.Table(rows, cols, x), b.Vector(cols, b.Table(1, cols, u).Get)
		sum, gradient := b.Gradient(point, func(t *lanes.Total) {
			t.Terms(rows, func(i lanes.Index) value {
				shorter := t.Dot(table.View(i, zero, 1, fewer), point.View(zero, zero, 1, fewer))
				return t.Add(t.Add(t.Dot(table.Row(i), point), shorter), t.Dot(table.Row(zero), point))
			})
		})
		b.Write(0, b.Scalar(sum))
		b.Write(1, gradient)
		s := cpu.NewStepper(b.Finish())
		if s.Step(); !floats.EqualApprox(slices.Concat(s.Rows[0], s.Rows[1]), want, 1e-11) {
			t.Errorf("%+v: got %v, want %v", l, s.Rows, want)
		}
	}
}
