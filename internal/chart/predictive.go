package chart

import (
	"cmp"
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
)

// Predictions are what a model predicts for each row of some data.
type Predictions struct {
	Name, DataName    string
	Observed          []float64   // nil if it is not known
	Replicates        [][]float64 // a few draws of all the rows
	Low, Middle, High []float64   // of each row: the 5% quantile, the mean and the 95% quantile
}

var (
	replicated = curve{colour: color.NRGBA{0x56, 0xb4, 0xe9, 0x70}, width: 0.6}
	observed   = curve{colour: ink, width: 1.8}
	predicted  = curve{colour: hue(0), width: 1.2}
)

// Predictive draws, for each outcome, the distribution of its data among those of the replicates, and each row within its interval.
func Predictive(path, title string, outcomes []Predictions) error {
	var plots []*plot.Plot
	keys := []key{{"replicates", replicated}, {"mean", predicted}, {"90% interval", swatch{crowd}}}
	for _, o := range outcomes {
		plots = append(plots, o.distributions(title), o.intervals())
		if o.Observed != nil && len(keys) == 3 {
			keys = append(keys, key{"data", observed})
		}
	}
	return stack(path, plots, keys)
}

func (o Predictions) distributions(title string) *plot.Plot {
	p := newPlot(plain(title+": "+o.Name), plain(cmp.Or(o.DataName, o.Name)), "density")
	samples := append(slices.Clip(o.Replicates), o.Observed)
	if len(o.Middle) == 1 { // Each replicate is one number.
		samples = [][]float64{slices.Concat(o.Replicates...), nil}
	}
	pooled := ordered(slices.Concat(samples...))
	if len(pooled) == 0 {
		return p
	}
	line := density
	if !slices.ContainsFunc(pooled, func(x float64) bool { return x != math.Round(x) }) {
		line = binsFor(pooled, true).outline
		p.X.Tick.Marker, p.Y.Label.Text = wholeTicks, "share"
	}
	for i, sample := range samples {
		c := replicated
		if i == len(samples)-1 {
			c = observed
		}
		if sorted := ordered(sample); len(sorted) > 0 {
			c.runs = runs{line(sorted)}
			p.Add(c)
		}
	}
	p.Y.Min = 0
	return p
}

// outline returns the tops of the bars that some values would have.
func (b bars) outline(values []float64) (line plotter.XYs) {
	b.heights = make([]float64, len(b.heights))
	b.count(values, len(values))
	for i, tall := range b.heights {
		left := b.left + b.width*float64(i)
		line = append(line, plotter.XY{X: left, Y: tall}, plotter.XY{X: left + b.width, Y: tall})
	}
	return line
}

// intervals sorts the rows by their predictions if there is data, so that a misfit shows as a trend.
func (o Predictions) intervals() *plot.Plot {
	p := newPlot("", "row", plain(o.Name))
	order := make([]int, len(o.Middle))
	for i := range order {
		order[i] = i
	}
	inOrder := func(values []float64) (sorted []float64) {
		for _, i := range order {
			sorted = append(sorted, values[i])
		}
		return sorted
	}
	dots := curve{colour: ink, radius: 1.2}
	if o.Observed != nil {
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(o.Middle[a], o.Middle[b]) })
		inside, known := 0, 0
		for place, i := range order {
			if y := o.Observed[i]; drawable(y) {
				known++
				if o.Low[i] <= y && y <= o.High[i] {
					inside++
				}
				if place%(1+len(order)/mostDots) == 0 {
					dots.add(plotter.XY{X: float64(place + 1), Y: y})
				}
			}
		}
		p.X.Label.Text = fmt.Sprintf("rows, in the order of their means; %d of %d are within their intervals", inside, known)
	}
	byRow := func(i int) float64 { return float64(i + 1) }
	for _, outline := range ribbonOf(inOrder(o.Low), inOrder(o.High), byRow).runs {
		p.Add(area{runs{outline}})
	}
	mean := predicted
	mean.runs = thin(inOrder(o.Middle), byRow)
	if len(order) <= 30 {
		mean.radius = 2
	}
	p.Add(mean, dots)
	p.X.Tick.Marker = wholeTicks
	pad(&p.X, 0.01)
	return p
}

const mostDots = 5000

// Shapes are a model's Pareto k for each observation.
type Shapes struct {
	Name  string
	K     []float64
	Limit float64
}

// ParetoShapes draws each model's, with those above its limit in red.
func ParetoShapes(path string, models []Shapes) error {
	const mostModels = 8
	sound, high, limit := curve{colour: hue(0), radius: 1.5}, curve{colour: hue(11), radius: 2.5}, curve{colour: hue(11), width: 0.8}
	var plots []*plot.Plot
	for _, m := range models[:min(len(models), mostModels)] {
		p, sound, high, limit := newPlot(plain(m.Name), "observation", "Pareto k"), sound, high, limit
		top := slices.Max(append(ordered(m.K), 1))
		for i, k := range m.K {
			if k > m.Limit {
				high.add(plotter.XY{X: float64(i + 1), Y: min(k, top)})
			} else if drawable(k) && i%(1+len(m.K)/mostDots) == 0 {
				sound.add(plotter.XY{X: float64(i + 1), Y: k})
			}
		}
		limit.add(plotter.XY{Y: m.Limit}, plotter.XY{X: float64(len(m.K) + 1), Y: m.Limit})
		p.Add(limit, sound, high)
		p.X.Tick.Marker = wholeTicks
		plots = append(plots, p)
	}
	return stack(path, plots, []key{{"sound", sound}, {"doubtful", high}, {"limit", limit}})
}
