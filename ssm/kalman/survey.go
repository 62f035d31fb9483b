package kalman

import (
	"cmp"
	"math"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/ssm"
)

// survey is the sizes of a column of data, over all the series of a fit.
type survey struct {
	count   int     // of observed values
	mean    float64 // of those
	largest float64 // in magnitude
	spread  float64 // the furthest that a series goes from its first value
	// change is the mean square change in a step, and wobble is the same about each series' mean change.
	change, wobble float64
}

func surveyColumn(data datasets.Series, series []int, column int) (s survey) {
	changes := 0
	for _, i := range series {
		values := data.At(i)
		first := nextObserved(values, data.Dim, column)
		if first >= len(values) {
			continue
		}
		last := first
		for at := first; at < len(values); at = nextObserved(values, data.Dim, at+data.Dim) {
			last = at
			s.count++
			s.mean += values[at]
			s.largest = max(s.largest, math.Abs(values[at]))
			s.spread = max(s.spread, math.Abs(values[at]-values[first]))
		}
		drift := (values[last] - values[first]) / float64((last-first)/data.Dim)
		for at := first; at < last; changes++ {
			next := nextObserved(values, data.Dim, at+data.Dim)
			change, steps := values[next]-values[at], float64((next-at)/data.Dim)
			s.change += change * change / steps
			s.wobble += (change - drift*steps) * (change - drift*steps) / steps
			at = next
		}
	}
	s.mean /= float64(max(s.count, 1))
	s.change /= float64(max(changes, 1))
	s.wobble /= float64(max(changes, 1))
	return s
}

// nextObserved returns the first place from that one on, in its column, that is not missing; or one past the end.
func nextObserved(values []float64, dim, at int) int {
	for at < len(values) && math.IsNaN(values[at]) {
		at += dim
	}
	return at
}

// rounding returns the variance that a few units in the values' last place could give.
func (s survey) rounding() float64 { return 1e-30 * s.largest * s.largest }

// variance returns about how much noise a step adds to the column. It is never 0.
func (s survey) variance() float64 {
	for _, v := range []float64{s.wobble, s.change} {
		if v > s.rounding() {
			return v
		}
	}
	return cmp.Or(s.largest*s.largest, 1)
}

// polynomial reports whether every series is constant or, if the order is 2, a straight line.
func (s survey) polynomial(order int) bool {
	return order == 1 && s.change <= s.rounding() || order == 2 && s.wobble <= s.rounding()
}

// spareValues counts the values of some columns, beyond those that each series spends on its diffuse states.
func spareValues(data datasets.Series, series, columns []int, diffuse int) (spare int) {
	for _, i := range series {
		values, count := data.At(i), 0
		for _, column := range columns {
			for at := column; at < len(values); at += data.Dim {
				if !math.IsNaN(values[at]) {
					count++
				}
			}
		}
		spare += max(count-diffuse, 0)
	}
	return spare
}

// fault returns why no model can run a series, or nil.
func (d Data) fault(series int) *ssm.Failure {
	step := d.Len(series)
	if at := slices.IndexFunc(d.At(series), tooLarge); at >= 0 {
		step = at / d.Dim
	}
	if d.Inputs.Dim > 0 {
		if at := slices.IndexFunc(d.Inputs.At(series), numeric.NotFinite); at >= 0 {
			step = min(step, at/d.Inputs.Dim+1)
		}
	}
	if step == d.Len(series) {
		return nil
	}
	return &ssm.Failure{Step: step, Reason: d.explain(series, step)}
}

// inputSizes returns the root mean square of each input, or 1 if it has none.
func (d Data) inputSizes(series []int) []float64 {
	sizes, steps := make([]float64, d.Inputs.Dim), 0
	for k := 0; k < len(series) && len(sizes) > 0; k++ {
		acting := max(d.Len(series[k])-1, 0) // the last input acts on nothing, and may be missing
		for at, v := range d.Inputs.At(series[k])[:acting*len(sizes)] {
			sizes[at%len(sizes)] += v * v
		}
		steps += acting
	}
	for i, sum := range sizes {
		sizes[i] = cmp.Or(math.Sqrt(sum/float64(max(steps, 1))), 1)
	}
	return sizes
}
