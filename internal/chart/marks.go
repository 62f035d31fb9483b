package chart

import (
	"image/color"
	"iter"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/mote/mote/internal/parallel"
)

const (
	pixels  = 750   // across a panel, about
	largest = 1e100 // the range of an axis must not overflow
)

func drawable(x float64) bool { return math.Abs(x) < largest }

// buckets yields the first step and the end of each pixel's share of the steps.
func buckets(steps int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		count := min(steps, pixels)
		for i := range count {
			if !yield(i*steps/count, (i+1)*steps/count) {
				return
			}
		}
	}
}

// strokes yields the first and the end of parts of a path, which overlap so as to leave no seam.
// Painting takes time in the square of how often one path crosses a row of pixels.
func strokes(points int) iter.Seq2[int, int] {
	const length, overlap = 64, 3
	return func(yield func(int, int) bool) {
		for from := 0; from == 0 || from+overlap < points; from += length {
			if !yield(from, min(from+length+overlap, points)) {
				return
			}
		}
	}
}

// extremes returns where the least and the greatest drawable values are, or -1 twice.
func extremes(values []float64) (least, most int) {
	least, most = -1, -1
	for i, value := range values {
		switch {
		case !drawable(value):
		case least < 0:
			least, most = i, i
		case value < values[least]:
			least = i
		case value > values[most]:
			most = i
		}
	}
	return least, most
}

// bucket is a pixel's share of some values, and where its [extremes] are within it.
type bucket struct{ first, end, least, most int }

func bucketsOf(values []float64) (all []bucket) {
	for first, end := range buckets(len(values)) {
		all = append(all, bucket{first: first, end: end})
	}
	parallel.Spans(len(all), len(values)/pixels, func(from, to int) {
		for i := from; i < to; i++ {
			all[i].least, all[i].most = extremes(values[all[i].first:all[i].end])
		}
	})
	return all
}

// runs are the stretches of a curve between its gaps.
type runs []plotter.XYs

func (r *runs) add(points ...plotter.XY) {
	if len(*r) == 0 {
		*r = append(*r, nil)
	}
	(*r)[len(*r)-1] = append((*r)[len(*r)-1], points...)
}

func (r *runs) gap() {
	if len(*r) > 0 && len((*r)[len(*r)-1]) > 0 {
		*r = append(*r, nil)
	}
}

// DataRange implements plot.DataRanger.
func (r runs) DataRange() (xmin, xmax, ymin, ymax float64) {
	return plotter.XYRange(slices.Concat(r...))
}

// on yields each run in the coordinates of the canvas.
func (r runs) on(c draw.Canvas, p *plot.Plot) iter.Seq[[]vg.Point] {
	x, y := p.Transforms(&c)
	return func(yield func([]vg.Point) bool) {
		for _, run := range r {
			points := make([]vg.Point, len(run))
			for i, point := range run {
				points[i] = vg.Point{X: x(point.X), Y: y(point.Y)}
			}
			if len(points) > 0 && !yield(points) {
				return
			}
		}
	}
}

// thin keeps the least and the greatest value of each pixel, so that no spike is lost.
func thin(values []float64, x axis) (r runs) {
	for _, b := range bucketsOf(values) {
		if b.least < 0 {
			r.gap()
			continue
		}
		for _, i := range slices.Compact([]int{min(b.least, b.most), max(b.least, b.most)}) {
			r.add(plotter.XY{X: x(b.first + i), Y: values[b.first+i]})
		}
	}
	return r
}

// curve is a line if it has a width, and dots if it has a radius.
type curve struct {
	runs
	colour        color.Color
	width, radius vg.Length
}

func (v curve) Plot(c draw.Canvas, p *plot.Plot) {
	for points := range v.on(c, p) {
		v.draw(c, points, points)
	}
}

func (v curve) Thumbnail(c *draw.Canvas) {
	middle := c.Center()
	v.draw(*c, []vg.Point{{X: c.Min.X, Y: middle.Y}, {X: c.Max.X, Y: middle.Y}}, []vg.Point{middle})
}

func (v curve) draw(c draw.Canvas, line, dots []vg.Point) {
	if len(line) == 1 {
		v.radius = max(v.radius, v.width, 1) // a value between two gaps would not show
	} else if v.width > 0 {
		for from, to := range strokes(len(line)) {
			c.StrokeLines(draw.LineStyle{Color: v.colour, Width: v.width}, line[from:to])
		}
	}
	if v.radius > 0 {
		for _, dot := range dots {
			c.DrawGlyphNoClip(draw.GlyphStyle{Color: v.colour, Radius: v.radius, Shape: draw.CircleGlyph{}}, dot)
		}
	}
}

// swatch shows a colour in a legend.
type swatch struct{ colour color.Color }

func (s swatch) Thumbnail(c *draw.Canvas) { s.fill(*c, c.Min.X, c.Max.X) }

func (s swatch) fill(c draw.Canvas, left, right vg.Length) {
	c.FillPolygon(s.colour, []vg.Point{{X: left, Y: c.Min.Y}, {X: right, Y: c.Min.Y}, {X: right, Y: c.Max.Y}, {X: left, Y: c.Max.Y}})
}
