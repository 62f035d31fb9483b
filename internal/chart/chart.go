// Package chart draws mote's plots, as PNG or SVG.
package chart

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/printable"
)

var (
	strong = color.RGBA{R: 0x1f, G: 0x5f, B: 0xa8, A: 0xff}
	pale   = color.RGBA{R: 0xb8, G: 0xd0, B: 0xea, A: 0xff}
	faint  = color.Gray{Y: 0xe4}
)

const width, height = 8 * vg.Inch, 4.5 * vg.Inch

var errEmpty = errors.New("there is nothing to plot")

// CheckPath says why no chart can be written to path, if its ending names no format.
func CheckPath(path string) error {
	if f := format(path); f != "png" && f != "svg" {
		return fmt.Errorf("the plot %s must end in .png or .svg", path)
	}
	return nil
}

func format(path string) string { return strings.ToLower(strings.TrimPrefix(filepath.Ext(path), ".")) }

// Figure is a chart that is yet to be given a format.
type Figure struct {
	width, height vg.Length
	paint         func(draw.Canvas)
}

// Save writes the figure in the format that the path's ending names.
func (f Figure) Save(path string) error {
	if err := CheckPath(path); err != nil {
		return err
	}
	return atomicfile.Save(path, func() ([]byte, error) { return f.encode(format(path)) })
}

// PNG returns the figure as such a file.
func (f Figure) PNG() ([]byte, error) { return f.encode("png") }

func (f Figure) encode(format string) ([]byte, error) {
	canvas, err := draw.NewFormattedCanvas(f.width, f.height, format)
	if err != nil {
		return nil, err
	}
	f.paint(draw.NewCanvas(printableText{canvas}, f.width, f.height))
	var file bytes.Buffer
	_, err = canvas.WriteTo(&file)
	return file.Bytes(), err
}

func render(path string, width, height vg.Length, paint func(draw.Canvas)) error {
	return Figure{width, height, paint}.Save(path)
}

// printableText is a canvas that draws no control characters, most of which XML cannot hold even when escaped.
type printableText struct{ vg.Canvas }

func (c printableText) FillString(face font.Face, at vg.Point, text string) {
	c.Canvas.FillString(face, at, printable.Line(text))
}

// newPlot returns an empty plot with a grid. Its texts may be a user's.
func newPlot(title, x, y string) *plot.Plot {
	p, grid := plot.New(), plotter.NewGrid()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = plain(title), plain(x), plain(y)
	grid.Horizontal.Color, grid.Vertical.Color = faint, faint
	p.Add(grid)
	return p
}

// Loss draws the loss of each step, from step 1, and its local mean, on a log scale,
// with any losses on held-out images at their steps.
func Loss(path string, losses []float64, heldOut map[int]float64) error {
	p := newPlot("Training loss", "step", "mean squared error")
	p.Y.Scale, p.Y.Tick.Marker = plot.LogScale{}, lossTicks
	p.X.Tick.Marker = wholeTicks
	training := curve{runs: runs{means(losses, 60)}, colour: strong, width: 2}
	held := curve{colour: hue(4), width: 1, radius: 2.5}
	for _, step := range slices.Sorted(maps.Keys(heldOut)) {
		held.add(plotter.XY{X: float64(step), Y: max(heldOut[step], leastLoss)})
	}
	p.Add(curve{runs: runs{means(losses, 1000)}, colour: pale, width: 1}, training, held)
	if len(heldOut) > 0 {
		p.Legend.Top = true
		p.Legend.Add("training", training)
		p.Legend.Add("held out", held)
	}
	if !drawable(p.Y.Min) || !drawable(p.Y.Max) {
		return errEmpty
	}
	p.X.Min, p.Y.Min, p.Y.Max = 0, p.Y.Min/1.2, p.Y.Max*1.2
	return render(path, width, height, p.Draw)
}

const leastLoss = 1e-12 // A log scale has no zero.

// means returns at most n points, each the mean of a stretch of steps.
func means(losses []float64, n int) plotter.XYs {
	points := make(plotter.XYs, min(n, len(losses)))
	for i := range points {
		first, end := i*len(losses)/len(points), (i+1)*len(losses)/len(points)
		points[i] = plotter.XY{X: float64(first+end+1) / 2, Y: leastLoss}
		for _, loss := range losses[first:end] {
			points[i].Y += loss / float64(end-first)
		}
	}
	return points
}

// Bars draws a horizontal bar for each name, the first on top.
func Bars(path, title, unit string, names []string, values []float64) error {
	p := newPlot(title, unit, "")
	labels, lengths := make([]string, len(names)), make(plotter.Values, len(names))
	for i := range names {
		labels[len(names)-1-i], lengths[len(names)-1-i] = plain(names[i]), values[i]
	}
	bars, err := plotter.NewBarChart(lengths, vg.Points(12))
	if err != nil {
		return err
	}
	bars.Horizontal, bars.Color, bars.LineStyle.Width = true, strong, 0
	p.Add(bars)
	p.NominalY(labels...)
	return render(path, width, vg.Inch+vg.Length(len(names))*vg.Points(20), p.Draw)
}

// Picture draws an image at its own size, with any names beside its equal rows, from the top.
func Picture(path string, picture image.Image, names ...string) error {
	size, p := picture.Bounds().Size(), plot.New()
	p.Add(plotter.NewImage(picture, 0, 0, 1, float64(max(len(names), 1))))
	p.HideAxes()
	var ticks plot.ConstantTicks
	var margin vg.Length
	for i, name := range names {
		name = " " + name // for a margin
		ticks = append(ticks, plot.Tick{Value: float64(len(names)-i) - 0.5, Label: name})
		margin = max(margin, p.Y.Tick.Label.Width(name+" "))
	}
	p.Y.Tick.Marker, p.X.Padding, p.Y.Padding = ticks, 0, 0
	return render(path, vg.Length(size.X)*pixel+margin, vg.Length(size.Y)*pixel, p.Draw)
}
