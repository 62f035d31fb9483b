package stan

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/linalg"
	"github.com/mote/mote/sampling/mcmc"
)

func must[T any](v T, err error) func(t testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func variables(t testing.TB, json string) datasets.Variables {
	t.Helper()
	if json == "" {
		return nil
	}
	path := filepath.Join(t.TempDir(), "data.json")
	if err := os.WriteFile(path, []byte(json), 0o600); err != nil {
		t.Fatal(err)
	}
	return must(tables.ReadVariables(t.Context(), path, nil))(t)
}

func bind(t testing.TB, text, json string) *Model {
	t.Helper()
	return must(must(Parse("m.stan", text))(t).Bind(t.Context(), variables(t, json), Options{}))(t)
}

// gradientStep reads a point, and writes the log-density and then the gradient.
func gradientStep(m mcmc.Model) lanes.Step {
	return lanes.Step{Record: func(b *lanes.Builder) {
		x := b.Vector(m.Dim(), b.Read(0, 1, m.Dim()).Get) // A sampler too has just stored the point.
		density, gradient := b.Gradient(x, func(t *lanes.Total) { m.LogDensity(t, x) })
		b.Write(1, b.Scalar(density))
		b.Write(2, gradient)
	}}
}

// layouts are a narrow one and a wide one.
var layouts = []lanes.Layout{{Unroll: 16}, {Unroll: 1, Wide: true}}

// stepOnce takes one step for each row, and returns the streams after the last.
func stepOnce(t testing.TB, step lanes.Step, layout lanes.Layout, rows ...[]float64) [][]float64 {
	t.Helper()
	b := lanes.NewBuilderIn(1, layout)
	step.Record(b)
	p := b.Finish()
	stepper := cpu.NewStepper(must(p, p.Err())(t))
	for _, row := range rows {
		copy(stepper.Rows[0], row)
		stepper.Step()
	}
	return stepper.Rows
}

func gradientAt(t testing.TB, m mcmc.Model, layout lanes.Layout, point []float64) (density float64, gradient []float64) {
	t.Helper()
	rows := stepOnce(t, gradientStep(m), layout, point)
	return rows[1][0], rows[2]
}

// drawAt returns the parameters and all that is generated from them, by name.
func drawAt(t testing.TB, m *Model, point []float64) map[string]float64 {
	t.Helper()
	rows := stepOnce(t, lanes.Step{Record: func(b *lanes.Builder) {
		parameters := m.Report(b, b.Read(0, 1, m.Dim()))
		b.Write(1, linalg.Flat(b, parameters, m.Generate(b, b.NewRandom(1, 0, b.Const(0), b.Const(0)), parameters)))
	}}, layouts[0], point)
	draw := map[string]float64{}
	for i, name := range slices.Concat(m.Names(), m.GeneratedNames()) {
		draw[name] = rows[1][i]
	}
	return draw
}

// gap is relative to the wanted number, if that is above 1. It is infinite for a NaN that is not wanted.
func gap(got, want float64) float64 {
	switch {
	case got == want, math.IsNaN(got) && math.IsNaN(want):
		return 0
	case math.IsNaN(got - want):
		return math.Inf(1)
	}
	return math.Abs(got-want) / max(1, math.Abs(want))
}

func near(t testing.TB, what string, got, want []float64, tolerance float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s has %d numbers, not %d", what, len(got), len(want))
	}
	for i := range want {
		if !(gap(got[i], want[i]) <= tolerance) {
			t.Fatalf("%s[%d] is %.15g, not %.15g", what, i+1, got[i], want[i])
		}
	}
}
