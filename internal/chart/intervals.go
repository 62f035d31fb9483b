package chart

import (
	"cmp"
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"
)

// IntervalPanel is a series, and an estimate of it that may go on past its end.
type IntervalPanel struct {
	Panel
	Mean, Lower, Upper []float64 // from the step First; bounds that are not finite are left out
	First              int
	MeanName, BandName string // in the legend; by default "mean" and "interval"
}

// Intervals draws data as dots, a mean as a line and an interval as a band.
func Intervals(path string, panels []IntervalPanel) error {
	var plots []*plot.Plot
	var keys []key
	for _, panel := range panels[:min(len(panels), MaxPanels)] {
		p, x := panel.plot()
		later := func(step int) float64 { return x(panel.First + step) }
		data := observations(panel.Data, x, color.Gray{Y: 0x70})
		mean := curve{runs: thin(panel.Mean, later), colour: strong, width: 1.5}
		interval := ribbonOf(panel.Lower, panel.Upper, later)
		if data.radius == 0 { // dense data would hide the band
			data.colour = color.Gray{Y: 0xa8}
			p.Add(data, interval, mean)
		} else {
			p.Add(interval, data, mean)
		}
		if plots = append(plots, p); len(plots) > 1 {
			continue
		}
		if len(data.runs) > 0 {
			keys = append(keys, key{"observed", data})
		}
		keys = append(keys, key{cmp.Or(panel.MeanName, "mean"), mean})
		if len(interval.runs) > 0 {
			keys = append(keys, key{cmp.Or(panel.BandName, "interval"), swatch{pale}})
		}
	}
	return stack(path, plots, keys)
}

// ribbon fills its runs, each an outline.
type ribbon struct{ runs }

func ribbonOf(lower, upper []float64, x axis) ribbon {
	var below, above runs
	steps := min(len(lower), len(upper))
	uppers := bucketsOf(upper[:steps])
	for i, b := range bucketsOf(lower[:steps]) {
		first, end, least, most := b.first, b.end, b.least, uppers[i].most
		if least < 0 || most < 0 {
			below.gap()
			above.gap()
			continue
		}
		middle := x((first + end) / 2)
		below.add(plotter.XY{X: middle, Y: lower[first+least]})
		above.add(plotter.XY{X: middle, Y: upper[first+most]})
	}
	for i := range below {
		slices.Reverse(above[i])
		below[i] = append(below[i], above[i]...)
	}
	return ribbon{below}
}

func (r ribbon) Plot(c draw.Canvas, p *plot.Plot) {
	for outline := range r.on(c, p) {
		if len(outline) == 2 { // a lone step has no area
			c.StrokeLines(draw.LineStyle{Color: pale, Width: 4}, outline)
			continue
		}
		for from, to := range strokes(len(outline) / 2) {
			c.FillPolygon(pale, slices.Concat(outline[from:to], outline[len(outline)-to:len(outline)-from]))
		}
	}
}
