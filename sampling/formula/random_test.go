package formula

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/mote/mote/datasets"
)

// randomModel is a formula of definitions that use each other at random, with its meaning in plain Go.
type randomModel struct {
	*rapid.T
	text  string
	data  datasets.Variables
	names []string
	sizes []int
	steps []func(v [][]float64) []float64 // each gives the next name's value, from those before it
}

// Sizes are written out or not, and fill vectors or not.
var randomSizes = []int{1, 3, 16, 19, 41}

func (r *randomModel) define(size int, step func(v [][]float64) []float64, format string, args ...any) int {
	name := fmt.Sprint("v", len(r.names))
	r.text += name + " = " + fmt.Sprintf(format, args...) + "\n"
	r.names, r.sizes, r.steps = append(r.names, name), append(r.sizes, size), append(r.steps, step)
	return len(r.names) - 1
}

func (r *randomModel) given(v datasets.Variable) string {
	name := fmt.Sprint("d", len(r.data))
	r.data[name] = v
	return name
}

func (r *randomModel) earlier() int {
	return len(r.names) - 1 - rapid.IntRange(0, len(r.names)-1).Draw(r.T, "back")
}

// fitting returns a value of n elements or of one, which it may make from another.
func (r *randomModel) fitting(n int) int {
	k := r.earlier()
	size := r.sizes[k]
	switch {
	case size == n || size == 1:
		return k
	case size > n && rapid.Bool().Draw(r.T, "slice"):
		first := rapid.IntRange(0, size-n).Draw(r.T, "first")
		return r.define(n, func(v [][]float64) []float64 { return v[k][first:][:n] }, "%s[%d:%d]", r.names[k], first+1, first+n)
	case rapid.Bool().Draw(r.T, "dot"):
		x := normals(uint64(k), n*size)
		floats.Scale(1/float64(size), x)
		return r.define(n, func(v [][]float64) []float64 {
			return tabulate(n, func(i int) float64 { return floats.Dot(x[i*size:][:size], v[k]) })
		}, "dot(%s, %s)", r.given(matrix(n, x...)), r.names[k])
	}
	index := tabulate(n, func(i int) float64 { return float64((i*i+k)%size + 1) })
	return r.define(n, func(v [][]float64) []float64 {
		return tabulate(n, func(i int) float64 { return v[k][int(index[i])-1] })
	}, "%s[%s]", r.names[k], r.given(vector(index...)))
}

func (r *randomModel) grow() {
	n := rapid.SampledFrom(randomSizes).Draw(r.T, "size")
	j, k := r.fitting(n), r.fitting(n)
	x, y, d := r.names[j], r.names[k], normals(uint64(j), n)
	each := func(f func(x, y, d float64) float64, format string) {
		r.define(n, func(v [][]float64) []float64 {
			return tabulate(n, func(i int) float64 { return f(v[j][i%len(v[j])], v[k][i%len(v[k])], d[i]) })
		}, format, x, y, r.given(vector(d...)))
	}
	switch rapid.IntRange(0, 5).Draw(r.T, "kind") {
	case 0:
		each(func(x, y, d float64) float64 { return math.Sin(x*d + y) }, "sin(%[1]s * %[3]s + %[2]s)")
	case 1:
		each(func(x, y, d float64) float64 { return x/2 - d*y/4 }, "%[1]s / 2 - %[3]s * %[2]s / 4")
	case 2:
		each(func(x, y, d float64) float64 { return math.Tanh(logNormal(x, y, math.Exp(d))) }, "tanh(normal_lpdf(%s | %s, exp(%s)))")
	case 3:
		each(func(x, y, d float64) float64 {
			if d > 0 {
				return math.Cos(x * math.Sqrt(d))
			}
			return y
		}, "%[3]s > 0 ? cos(%[1]s * sqrt(%[3]s)) : %[2]s")
	case 4:
		r.define(1, func(v [][]float64) []float64 { return []float64{floats.Sum(v[j]) / float64(len(v[j]))} }, "mean(%s)", x)
	default:
		r.define(r.sizes[j]+r.sizes[k]+1, func(v [][]float64) []float64 { return slices.Concat(v[j], []float64{1}, v[k]) }, "[%s, 1, %s]", x, y)
	}
}

func TestRandomModels(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.SampledFrom(randomSizes).Draw(t, "size")
		r := &randomModel{T: t, text: fmt.Sprintf("param a, z[%d]\n", n), data: datasets.Variables{}, names: []string{"a", "z"}, sizes: []int{1, n}}
		for range rapid.IntRange(1, 8).Draw(t, "definitions") {
			r.grow()
		}
		summed := []int{0, 1, r.earlier(), r.earlier(), len(r.names) - 1}
		for _, k := range summed {
			r.text += "target += " + r.names[k] + "\n"
		}
		t.Log(r.text)
		checkDensityIn(t, []layout{rapid.SampledFrom(layouts).Draw(t, "layout")}, must(bindText(r.text, r.data)), func(u []float64) float64 {
			v := [][]float64{u[:1], u[1:]}
			for _, step := range r.steps {
				v = append(v, step(v))
			}
			return total(len(summed), func(i int) float64 { return floats.Sum(v[summed[i]]) })
		})
	})
}
