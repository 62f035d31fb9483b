package chart

import (
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
)

// Errors are a method's standard errors after rising counts of evaluations.
type Errors struct {
	Name           string
	Counts, Errors []float64
}

// Convergence draws errors against counts on log scales, over the slopes
// of n^-1/2 and n^-1 from the first point. An error of zero is a gap.
func Convergence(path, title string, methods []Errors) error {
	p := newPlot(title, "evaluations", "standard error")
	p.X.Tick.Marker, p.Y.Tick.Marker = powerTicks, powerTicks
	var keys []key
	var lines []plot.Plotter
	var all runs
	for i, m := range methods {
		line := curve{colour: hue(i + i/6), width: 1.5, radius: 2} // yellow is too faint for a line
		for j, n := range m.Counts {
			if point := (plotter.XY{X: math.Log10(n), Y: math.Log10(m.Errors[j])}); drawable(point.Y) {
				line.add(point)
				all.add(point)
			} else {
				line.gap()
			}
		}
		lines, keys = append(lines, line), append(keys, key{m.Name, line})
	}
	if len(all) > 0 {
		from := all[0][0]
		_, end, _, _ := all.DataRange()
		for i, name := range []string{"slope of 1/√n", "slope of 1/n"} {
			guide := curve{colour: color.Gray{Y: uint8(0xb8 + 0x20*i)}, width: 4}
			guide.add(from, plotter.XY{X: end, Y: from.Y - float64(i+1)/2*(end-from.X)})
			p.Add(guide)
			keys = append(keys, key{name, guide})
		}
	}
	p.Add(lines...)
	p.X.Min, p.X.Max = p.X.Min-0.1, p.X.Max+0.1
	return stack(path, []*plot.Plot{p}, keys)
}
