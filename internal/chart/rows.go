package chart

import (
	"image"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
)

// Rows draws a picture at its own size, with a name beside each of its equal rows, from the top.
func Rows(path string, picture image.Image, names ...string) error {
	size, p := picture.Bounds().Size(), plot.New()
	p.Add(plotter.NewImage(picture, 0, 0, 1, float64(len(names))))
	p.HideAxes()
	var ticks plot.ConstantTicks
	var margin vg.Length
	for i, name := range names {
		name = " " + name // for a margin
		ticks = append(ticks, plot.Tick{Value: float64(len(names)-i) - 0.5, Label: name})
		margin = max(margin, p.Y.Tick.Label.Width(name+" "))
	}
	p.Y.Tick.Marker, p.X.Padding, p.Y.Padding = ticks, 0, 0
	const pixel = vg.Inch / 96
	return save(path, p, vg.Length(size.X)*pixel+margin, vg.Length(size.Y)*pixel)
}
