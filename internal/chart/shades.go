package chart

import (
	"image"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"
)

// band is a stretch of steps in one state.
type band struct {
	state       int
	left, right float64
}

type bands []band

// bandsOf gives each pixel its commonest state, and joins neighbours that agree.
func bandsOf(states []float64, x axis) (all bands) {
	var counts []int
	for first, end := range buckets(len(states)) {
		clear(counts)
		for _, state := range states[first:end] {
			if state >= 0 && state < 1<<20 {
				counts = append(counts, make([]int, max(int(state)+1-len(counts), 0))...)
				counts[int(state)]++
			}
		}
		if len(counts) == 0 || slices.Max(counts) == 0 {
			continue
		}
		b := band{slices.Index(counts, slices.Max(counts)), edge(x, first), edge(x, end)}
		if last := len(all) - 1; last >= 0 && all[last].state == b.state && all[last].right == b.left {
			all[last].right = b.right
		} else {
			all = append(all, b)
		}
	}
	return all
}

func (all bands) Plot(c draw.Canvas, p *plot.Plot) {
	x, _ := p.Transforms(&c)
	for _, b := range all {
		swatch{tint(b.state)}.fill(c, x(b.left), x(b.right))
	}
}

func (all bands) DataRange() (xmin, xmax, ymin, ymax float64) {
	none := math.Inf(1)
	if len(all) == 0 {
		return none, -none, none, -none
	}
	return all[0].left, all[len(all)-1].right, none, -none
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

// cloud shades particles darkest where each step's are densest, so that all its modes show. It is nil if there are none.
func cloud(particles []float64, steps int, x axis) *plotter.Image {
	const rows = 160
	low, high, ok := cloudRange(particles)
	if !ok {
		return nil
	}
	left, right, each := edge(x, 0), edge(x, steps), len(particles)/steps
	column := func(step int) int { return min(max(int((edge(x, step)-left)/(right-left)*pixels), 0), pixels) }
	counts := make([][rows]float64, pixels+1)
	for step := range steps {
		for from, i := column(step), 0; i == 0 || from+i < column(step+1); i++ {
			for _, value := range particles[step*each:][:each] {
				if value >= low && value <= high {
					counts[from+i][min(int((high-value)/(high-low)*rows), rows-1)]++
				}
			}
		}
	}
	picture := image.NewNRGBA(image.Rect(0, 0, pixels, rows))
	for i := range pixels {
		most := max(slices.Max(counts[i][:]), 1)
		for row, count := range counts[i] {
			const levels = 15 // few, which keeps the file small
			shade := math.Ceil(levels*math.Pow(count/most, 0.7)) / levels
			picture.SetNRGBA(i, row, color.NRGBA{strong.R, strong.G, strong.B, uint8(255 * shade)})
		}
	}
	return plotter.NewImage(picture, left, low, right, high)
}

// cloudRange returns the range to show of some values, if any can be drawn.
func cloudRange(values []float64) (low, high float64, ok bool) {
	const most = 100_000
	var sample []float64
	for i := 0; i < len(values); i += len(values)/most | 1 {
		if drawable(values[i]) {
			sample = append(sample, values[i])
		}
	}
	if sample == nil {
		return 0, 0, false
	}
	slices.Sort(sample)
	low, high = bulk(sample)
	room := (high - low) / 50
	if room <= math.Abs(high)*1e-9 {
		room = max(1, math.Abs(high)*1e-9)
	}
	return low - room, high + room, true
}
