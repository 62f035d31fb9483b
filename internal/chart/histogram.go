package chart

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"
)

// Sample is draws of one variable.
type Sample struct {
	Title, Label string
	Values       []float64
	Discrete     bool // the values are whole numbers
	// Truth, if not nil, returns the density at each point, or the mass if Discrete.
	Truth func(points []float64) ([]float64, error)
}

// Histogram draws a sample under its true density. It leaves out far tails, and says what share they are.
// Positive values that span many decades get a log axis.
func Histogram(path string, s Sample) error {
	sorted := ordered(s.Values)
	if len(sorted) == 0 {
		return errEmpty
	}
	p := newPlot(s.Title, s.Label, "density")
	logs := !s.Discrete && quantile(sorted, 0.01) > 0 && quantile(sorted, 0.95) > 20*quantile(sorted, 0.5)
	if logs {
		for i, x := range sorted {
			sorted[i] = math.Log10(max(x, 0))
		}
		p.X.Tick.Marker, p.Y.Label.Text = powerTicks, "share in a decade"
	}
	bars := binsFor(sorted, s.Discrete)
	shown := bars.count(sorted, len(s.Values))
	p.X.Label.Text += outside(len(s.Values)-shown, len(s.Values))
	p.Add(bars)
	var keys []key
	if s.Truth != nil {
		truth, err := s.truth(bars, logs, p.Y.Max)
		if err != nil {
			return err
		}
		p.Add(truth)
		keys = []key{{"draws", swatch{pale}}, {"exact", truth}}
	}
	if s.Discrete {
		p.X.Tick.Marker, p.Y.Label.Text = wholeTicks, "probability"
	}
	return stack(path, []*plot.Plot{p}, keys)
}

// truth returns the true curve, cut off where a pole would flatten the bars.
func (s Sample) truth(b bars, logs bool, tallest float64) (curve, error) {
	v := curve{colour: hue(4), width: 1.8}
	places := make([]float64, pixels)
	for i := range places {
		places[i] = b.left + b.width*float64(len(b.heights))*(float64(i)+0.5)/pixels
		if s.Discrete {
			places[i] = math.Round(places[i])
		}
	}
	places = slices.Compact(places)
	if s.Discrete && b.width == 1 {
		v.width, v.radius = 0, 2.8
	}
	points := slices.Clone(places)
	for i := 0; logs && i < len(points); i++ {
		points[i] = math.Pow(10, places[i])
	}
	heights, err := s.Truth(points)
	for i, y := range heights[:min(len(heights), len(points))] {
		if logs {
			y *= points[i] * math.Ln10
		}
		if y <= 2*tallest {
			v.add(plotter.XY{X: places[i], Y: y})
		} else {
			v.gap()
		}
	}
	return v, err
}

// ordered returns the drawable values in order.
func ordered(values []float64) []float64 {
	sorted := slices.DeleteFunc(slices.Clone(values), func(x float64) bool { return !drawable(x) })
	slices.Sort(sorted)
	return sorted
}

func quantile(sorted []float64, p float64) float64 { return sorted[int(p*float64(len(sorted)))] }

// bulk returns the range of sorted values, less a tail so long that it would crush the rest.
func bulk(sorted []float64) (least, most float64) {
	least, most = sorted[0], sorted[len(sorted)-1]
	low, high := quantile(sorted, 0.05), quantile(sorted, 0.95)
	if span := high - low; span > 0 {
		if least < low-2*span {
			least = low - span
		}
		if most > high+2*span {
			most = high + span
		}
	}
	return least, most
}

func outside(hidden, all int) string {
	if hidden == 0 {
		return ""
	}
	return fmt.Sprintf("   (%.2g%% of the draws lie outside)", 100*float64(hidden)/float64(all))
}

// bars are the bins of a histogram.
type bars struct {
	left, width float64
	heights     []float64
}

func binsFor(sorted []float64, discrete bool) bars {
	least, most := bulk(sorted)
	count := max(8, min(120, math.Round(3*math.Cbrt(float64(len(sorted))))))
	if discrete || most-least <= max(1/largest, 1e-12*math.Abs(most)) {
		if discrete {
			least, most, count = math.Ceil(least), math.Floor(most), max(count, 60)
		}
		width := math.Ceil((most - least + 1) / count)
		return bars{least - 0.5, width, make([]float64, int((most-least)/width)+1)}
	}
	return bars{least, (most - least) / count * (1 + 1e-12), make([]float64, int(count))}
}

// count sets the heights as a density among all the draws, and returns how many values were in a bin.
func (b bars) count(values []float64, all int) (shown int) {
	for _, x := range values {
		if at := (x - b.left) / b.width; at >= 0 && at < float64(len(b.heights)) {
			b.heights[int(at)] += 1 / (b.width * float64(all))
			shown++
		}
	}
	return shown
}

func (b bars) DataRange() (xmin, xmax, ymin, ymax float64) {
	return b.left, b.right(), 0, slices.Max(b.heights)
}

func (b bars) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	for i, tall := range b.heights {
		left, right := x(b.left+b.width*float64(i)), x(b.left+b.width*float64(i+1))
		bar := c
		bar.Min.Y, bar.Max.Y = y(0), y(tall)
		swatch{pale}.fill(bar, left+(right-left)/20, right-(right-left)/20)
	}
}
