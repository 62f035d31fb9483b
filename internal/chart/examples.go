package chart

import (
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Examples are samples of points, series or fields, and perhaps some of the data that they should be like.
type Examples struct {
	Title string
	Shape []int    // of one, channels first: [D], [C, L] or [C, H, W]
	Names []string // nil, or one for each channel
	// Samples and Data each hold examples one after another.
	Samples, Data []float32
}

// MostExamples returns how many examples of a shape a figure shows.
func MostExamples(shape []int) int { return []int{2000, 12, 8}[min(len(shape), 3)-1] }

const mostCoordinates = 5

var dataGrey = color.Gray{Y: 0x80}

// fewTicks suits a narrow plot.
var fewTicks = plot.TickerFunc(func(least, most float64) []plot.Tick {
	ticks := roundTicks.Ticks(least, most)
	for i := range ticks {
		if len(ticks) > 4 && i%2 == 1 {
			ticks[i].Label = ""
		}
	}
	return ticks
})

// Figure draws the marginals and scatter plots of points, the traces of series, or the channels of fields.
func (e Examples) Figure() Figure {
	switch len(e.Shape) {
	case 1:
		return e.corner()
	case 2:
		return e.traces()
	}
	return e.fields()
}

// channel returns one channel of each example that is shown, one after another.
func (e Examples) channel(values []float32, c int) (all []float64) {
	area := e.area()
	for i := range min(len(values)/area/e.Shape[0], MostExamples(e.Shape)) {
		for _, v := range values[(i*e.Shape[0]+c)*area:][:area] {
			all = append(all, float64(v))
		}
	}
	return all
}

// area returns the number of values in a channel of one example.
func (e Examples) area() int {
	area := 1
	for _, side := range e.Shape[1:] {
		area *= side
	}
	return area
}

func (e Examples) name(c int) string {
	switch {
	case e.Names != nil:
		return plain(e.Names[c])
	case len(e.Shape) == 1:
		return fmt.Sprint("x", c)
	}
	return fmt.Sprint("channel ", c)
}

// shown returns how many channels are drawn, and a title that says so if some are not.
func (e Examples) shown(most int) (int, string) {
	if e.Shape[0] <= most {
		return e.Shape[0], e.Title
	}
	noun := "channels"
	if len(e.Shape) == 1 {
		noun = "coordinates"
	}
	return most, fmt.Sprintf("%s (the first %d of %d %s)", e.Title, most, e.Shape[0], noun)
}

// corner draws each coordinate's marginal on a diagonal, and below it a scatter plot of each pair.
func (e Examples) corner() Figure {
	n, title := e.shown(mostCoordinates)
	plots, samples, data, bins := make([][]*plot.Plot, n), make([][]float64, n), make([][]float64, n), make([]bars, n)
	radius := vg.Length(max(0.8, min(2.5, 80/math.Sqrt(float64(len(e.Samples)/e.Shape[0]*n)))))
	for row := range n {
		samples[row], data[row] = e.channel(e.Samples, row), e.channel(e.Data, row)
		bins[row] = binsFor(ordered(slices.Concat(samples[row], data[row])), false)
		plots[row] = make([]*plot.Plot, n)
		for column := range row + 1 {
			p := newPlot("", "", "")
			if column == row {
				addMarginals(p, bins[row], samples[row], data[row])
			} else {
				p.Add(dotsWithin(bins[column], bins[row], data[column], data[row], color.NRGBA{0x80, 0x80, 0x80, 0x90}, radius),
					dotsWithin(bins[column], bins[row], samples[column], samples[row], color.NRGBA{strong.R, strong.G, strong.B, 0x90}, radius))
				p.Y.Min, p.Y.Max = bins[row].left, bins[row].right()
			}
			p.X.Min, p.X.Max = bins[column].left, bins[column].right()
			if n > 1 {
				p.X.Tick.Marker = fewTicks
			}
			if row == n-1 {
				p.X.Label.Text = e.name(column)
			}
			if column == 0 && row > 0 {
				p.Y.Label.Text = e.name(row)
			}
			plots[row][column] = p
		}
	}
	plots[0][0].Y.Label.Text = "density"
	side := max(6.5*vg.Inch, vg.Length(n)*2.6*vg.Inch)
	if n == 1 {
		return e.tiled(title, plots, width, height)
	}
	return e.tiled(title, plots, side, side)
}

func (b bars) right() float64 { return b.left + b.width*float64(len(b.heights)) }

func (b bars) holds(x float64) bool { return x >= b.left && x <= b.right() }

// addMarginals draws the samples as bars, and the data as an outline.
func addMarginals(p *plot.Plot, bins bars, samples, data []float64) {
	counted := func(values []float64) bars {
		b := bars{bins.left, bins.width, make([]float64, len(bins.heights))}
		b.count(values, len(values))
		return b
	}
	p.Add(counted(samples))
	if data == nil {
		return
	}
	outline := curve{colour: dataGrey, width: 1.2}
	for i, tall := range counted(data).heights {
		left := bins.left + bins.width*float64(i)
		outline.add(plotter.XY{X: left, Y: tall}, plotter.XY{X: left + bins.width, Y: tall})
	}
	p.Add(outline)
}

func dotsWithin(across, up bars, x, y []float64, colour color.Color, radius vg.Length) curve {
	dots := curve{colour: colour, radius: radius}
	for i := range x {
		if across.holds(x[i]) && up.holds(y[i]) {
			dots.add(plotter.XY{X: x[i], Y: y[i]})
		}
	}
	return dots
}

// traces gives each channel a row, with the samples at the left and the data at the right, on one scale.
func (e Examples) traces() Figure {
	n, title := e.shown(MaxPanels)
	plots := make([][]*plot.Plot, n)
	for c := range n {
		least, most := math.Inf(1), math.Inf(-1)
		for side, values := range [][]float32{e.Samples, e.Data} {
			if values == nil {
				continue
			}
			p, i := newPlot("", "", e.name(c)), 0
			for series := range slices.Chunk(e.channel(values, c), e.Shape[1]) {
				p.Add(curve{runs: thin(series, bySteps), colour: hue(i), width: 0.9})
				i++
			}
			if c == 0 && e.Data != nil {
				p.Title.Text = []string{"samples", "data"}[side]
			}
			if c == n-1 {
				p.X.Label.Text = "step"
			}
			least, most = min(least, p.Y.Min), max(most, p.Y.Max)
			plots[c] = append(plots[c], p)
		}
		for _, p := range plots[c] {
			p.Y.Min, p.Y.Max = least, most
		}
	}
	return e.tiled(title, plots, width*vg.Length(2+len(plots[0]))/3, max(height, panelHeight*vg.Length(n)))
}

// tiled draws rows of plots, of which some may be nil, under a title.
func (e Examples) tiled(title string, plots [][]*plot.Plot, across, up vg.Length) Figure {
	return Figure{across, up + titleHeight, func(c draw.Canvas) {
		all := slices.DeleteFunc(slices.Concat(plots...), func(p *plot.Plot) bool { return p == nil })
		for _, p := range all {
			pad(&p.X, 0.02)
			pad(&p.Y, 0.04)
		}
		c = underTitle(c, title)
		tiles := draw.Tiles{Rows: len(plots), Cols: len(plots[0]), PadX: 2 * margin, PadY: margin, PadBottom: margin, PadLeft: margin, PadRight: 2 * margin}
		for row, canvases := range plot.Align(plots, tiles, c) {
			for column, p := range plots[row] {
				if p != nil {
					p.Draw(canvases[column])
				}
			}
		}
		if len(e.Shape) == 1 && e.Data != nil {
			legend := plot.NewLegend()
			legend.Top = true
			legend.Add("samples", swatch{strong})
			legend.Add("data", swatch{dataGrey})
			legend.Draw(draw.Crop(c, 0, -3*margin, 0, -margin))
		}
	}}
}
