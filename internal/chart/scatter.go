package chart

import (
	"image/color"
	"math"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// MaxPoints is how many points a scatter plot draws. It takes the first, which of a Sobol sequence are even.
const MaxPoints = 1 << 13

// Scatter draws points in a square. It leaves out far tails, and says what share they are.
func Scatter(path, title, xLabel, yLabel string, x, y []float64) error {
	count := min(len(x), len(y), MaxPoints)
	xs, ys := ordered(x[:count]), ordered(y[:count])
	if len(xs) == 0 || len(ys) == 0 {
		return errEmpty
	}
	left, right := bulk(xs)
	bottom, top := bulk(ys)
	dots := curve{colour: strong, radius: vg.Length(max(1.1, min(3, 55/math.Sqrt(float64(count)))))}
	if count > 2048 {
		dots.colour = color.NRGBA{strong.R, strong.G, strong.B, 0xa0}
	}
	hidden := count
	for i := range count {
		if x[i] >= left && x[i] <= right && y[i] >= bottom && y[i] <= top {
			dots.add(plotter.XY{X: x[i], Y: y[i]})
			hidden--
		}
	}
	p := newPlot(title, xLabel, yLabel)
	p.X.Label.Text += outside(hidden, count)
	p.Add(dots)
	pad(&p.X, 0.03)
	pad(&p.Y, 0.03)
	return render(path, 6.5*vg.Inch, 6.5*vg.Inch, func(c draw.Canvas) { p.Draw(draw.Crop(c, margin, -2*margin, margin, -margin)) })
}
