package formula

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/internal/graph"
)

// plainDensity evaluates a family with nothing known beforehand.
func plainDensity(f *dist.Family) *cpu.Stepper {
	b := lanes.NewBuilder(1, true)
	row, x := b.Read(0, 1, len(f.Parameters)+1), []lanes.Value{}
	for k := range row.Cols {
		x = append(x, row.Get(lanes.I(k)))
	}
	b.Write(1, b.Scalar(f.LogDensity(b, x[0], x[1:]...)))
	return cpu.NewStepper(b.Finish())
}

// Any argument may be a number or a vector, of data or of parameters.
func TestFamiliesOnEveryKindOfArgument(t *testing.T) {
	const n = 17 // long enough for data to be specialised on
	check := func(t *rapid.T, name string) {
		f, _ := dist.Named(name)
		ours, _ := familyNamed(name)
		data, call := datasets.Variables{}, ours.densityName()+"("
		var values [][]float64
		var slopes []float64
		for k, role := range append([]string{"outcome"}, f.Parameters...) {
			isCount, stride, slope := graph.IsCount(f, k), rapid.IntRange(0, 1).Draw(t, "stride"), 0.0
			lift := 0.0 // of an outcome into the support
			if k == 0 && (name == "yule_simon" || strings.HasPrefix(name, "pareto")) {
				lift = 1
			}
			column := tabulate(n, func(i int) float64 {
				if i = i*stride + 1; isCount {
					return map[string]float64{"low": -4}[role] + lift + float64(i%2+3*k)
				}
				return map[string]float64{"low": -1, "high": 1}[role] + lift + 0.4 + 0.2*math.Sin(float64(i+k))
			})
			if data[role] = scalar(column[0]); stride == 1 {
				data[role] = vector(column...)
			}
			if call += role; !isCount && rapid.Bool().Draw(t, "varies") {
				call, slope = call+fmt.Sprintf(" + u[%d] / 8", k+1), 0.125
			}
			call, values, slopes = call+",", append(values, column), append(slopes, slope)
		}
		m := must(bindText(fmt.Sprintf("param u[4]; target += u; target += rep_vector(0, %d) + %s)", n, call), data))
		plain := plainDensity(f)
		checkDensityIn(t, []layout{{4, rapid.Bool().Draw(t, "wide")}}, m, func(u []float64) float64 {
			return floats.Sum(u) + total(n, func(i int) float64 {
				for k, column := range values {
					plain.Rows[0][k] = column[i] + slopes[k]*u[k]
				}
				plain.Step()
				return plain.Rows[1][0]
			})
		})
	}
	rapid.Check(t, func(t *rapid.T) {
		for _, name := range rapid.Permutation(dist.Names()).Draw(t, "families")[:3] {
			check(t, name)
		}
	})
}
