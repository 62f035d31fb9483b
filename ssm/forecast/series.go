package forecast

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// series is one series as the filters take it: transformed, from its first value on, and of about unit size.
type series struct {
	raw       []float64 // as it was given, but missing wherever a regressor is
	values    []float64 // (transformed - centre)/scale, from the step offset
	offset    int
	span      int // from the first value to the last
	seen      int // values
	transform Transform

	centre, scale float64
	regressors    []regressor // the drifting ones come first
	drifting      int
}

// regressor has a value for each of a series' steps, and for those of its forecast. It is 0 where the series has none.
type regressor struct {
	name, component string
	values          []float64 // divided by the scale
	scale           float64
}

// newSeries takes values of which at least one is not missing. Regressors are [step][name], and go on past the values.
func newSeries(raw []float64, transform Transform, names []string, drifting int, regressors []float64) *series {
	s := &series{raw: raw, transform: transform, drifting: drifting}
	s.offset = slices.IndexFunc(raw, func(y float64) bool { return !math.IsNaN(y) })
	s.centre = transform.apply(raw[s.offset])
	s.values = make([]float64, len(raw)-s.offset)
	previous := 0.0
	for t, y := range raw[s.offset:] {
		s.values[t] = transform.apply(y) - s.centre
		if !math.IsNaN(y) {
			s.seen, s.span = s.seen+1, t+1
			s.scale += math.Abs(s.values[t]-previous) / float64(len(s.values))
			previous = s.values[t]
		}
	}
	for t := range s.values {
		s.values[t] /= cmp.Or(s.scale, 1)
	}
	for j, name := range names {
		x := regressor{name: name, component: regressionName, values: make([]float64, len(regressors)/len(names)-s.offset)}
		for t := range x.values {
			if t >= len(s.values) || !math.IsNaN(s.values[t]) {
				x.values[t] = regressors[(s.offset+t)*len(names)+j]
			}
			if t < len(s.values) {
				x.scale = max(x.scale, math.Abs(x.values[t]))
			}
		}
		x.scale = cmp.Or(x.scale, 1)
		for t := range x.values {
			x.values[t] /= x.scale
		}
		s.regressors = append(s.regressors, x)
	}
	return s
}

func (s *series) gaps() int { return s.span - s.seen }

func (s *series) gapless() bool { return s.gaps() == 0 }

// markUnseen sets the steps whose place in a season never has a value.
func (s *series) markUnseen(steps []bool, period int) {
	seen := make([]bool, period)
	for t, y := range s.values {
		seen[t%period] = seen[t%period] || !math.IsNaN(y)
	}
	for t := range steps {
		steps[t] = steps[t] || !seen[t%period]
	}
}

// withoutRegressors returns a copy that has none.
func (s series) withoutRegressors() *series {
	s.regressors, s.drifting = nil, 0
	return &s
}

// recent returns the last n steps of a series without gaps, or all of one that is not twice as long.
func (s *series) recent(n int) *series {
	if s.span < 2*n {
		return s
	}
	end, skip := *s, s.span-n
	end.values, end.offset, end.span, end.seen = s.values[skip:], s.offset+skip, n, n
	end.regressors = slices.Clone(s.regressors)
	for j, x := range s.regressors {
		end.regressors[j].values = x.values[skip:]
	}
	return &end
}

// restore returns one of the filter's values in the units of the data.
func (s *series) restore(value float64) float64 { return s.transform.invert(s.centre + s.scale*value) }

// design returns the regressors of a model over that many steps: the series' drifting ones, the model's own, and the rest.
func (s *series) design(m Model, steps int) []regressor {
	all := slices.Clone(s.regressors[:s.drifting])
	add := func(name, component string, scale float64, at func(t float64) float64) {
		x := regressor{name, component, make([]float64, steps), scale}
		for t := range x.values {
			x.values[t] = at(float64(s.offset+t)) / scale
		}
		all = append(all, x)
	}
	if m.hasMean() {
		add("mean", trendName, 1, func(float64) float64 { return 1 })
	}
	if m.Drift {
		add("drift", trendName, float64(s.span), func(t float64) float64 { return t + 1 })
	}
	for _, season := range m.Seasons {
		for j := 0; m.Kind == ARIMA && season.Harmonics > 0 && j < season.states(); j++ {
			wave, word, harmonic := math.Cos, "cos", float64(j/2+1)
			if j%2 == 1 {
				wave, word = math.Sin, "sin"
			}
			add(fmt.Sprint(season.name(), "_", word, harmonic), season.name(), 1, func(t float64) float64 {
				return wave(2 * math.Pi * math.Mod(t*harmonic, season.Period) / season.Period)
			})
		}
	}
	return append(all, s.regressors[s.drifting:]...)
}

// appendRows appends a row of regressors and a value for each step. Beyond the series, the value is missing.
func (s *series) appendRows(rows []float64, design []regressor, steps int) []float64 {
	for t := range steps {
		for _, x := range design {
			rows = append(rows, x.values[t])
		}
		if t < len(s.values) {
			rows = append(rows, s.values[t])
		} else {
			rows = append(rows, math.NaN())
		}
	}
	return rows
}

// appendDifferences appends the differences of those rows. Each begins with room for that many gaps, which are filled, and
// marked with a 1 in a column of their own.
func (s *series) appendDifferences(rows []float64, design []regressor, gaps int, lags []int) []float64 {
	filled, marks, first := *s, make([]regressor, gaps), len(rows)
	if gaps > 0 {
		filled.values = slices.Clone(s.values[:s.span])
		interpolate(filled.values)
	}
	for j := range marks {
		marks[j].values = make([]float64, s.span)
	}
	unused := marks
	for t, y := range s.values[:s.span] {
		if math.IsNaN(y) {
			unused[0].values[t], unused = 1, unused[1:]
		}
	}
	rows = filled.appendRows(rows, append(marks, design...), s.span)
	for _, lag := range lags {
		rows = rows[:first+len(difference(rows[first:], lag*(gaps+len(design)+1), 1))]
	}
	return rows
}

// difference replaces each element by the one a lag later less itself, that many times, and returns what is left.
func difference(x []float64, lag, times int) []float64 {
	for range times {
		for t := lag; t < len(x); t++ {
			x[t-lag] = x[t] - x[t-lag]
		}
		x = x[:max(len(x)-lag, 0)]
	}
	return x
}
