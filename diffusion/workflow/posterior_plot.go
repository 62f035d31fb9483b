package workflow

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/pictures"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/drawing"
)

// plotPosterior draws the observation beside the posterior's mean and spread, if there is a path.
func plotPosterior(path string, m *diffusion.Model, y measurement, p *diffusion.Posterior) error {
	switch {
	case path == "":
		return nil
	case len(m.Dims(1)) <= 3:
		return chart.Series(path, posteriorPanels(m, y, p))
	}
	f, size := formatOf(m), formatOf(m).Size()
	if m.Floats || !drawing.Possible(f.Channels) {
		f.Channels = 1 // The first stands for all.
	}
	draws, shown := p.Draws.Float32s(), min(p.Draws.Shape()[0], 8)
	first := func(values []float32) []float64 { return widened(values[:f.Size()]) }
	least, most := -1.0, 1.0
	if m.Floats {
		least, most = slices.Min(first(draws)), slices.Max(first(draws))
	}
	var cells []float32
	var names []string
	add := func(name string, values []float64, black, white float64) {
		names = append(names, name)
		for _, v := range values[:f.Size()] {
			if v = 2*(v-black)/(white-black) - 1; math.IsNaN(v) { // What was not observed is grey.
				v = 0
			}
			cells = append(cells, float32(v))
		}
	}
	if y.factor > 0 {
		add("observed", y.enlarged(m.Shape(1)), least, most)
	}
	add("mean", first(p.Mean.Float32s()), least, most)
	add("sd", first(p.SD.Float32s()), 0, (most-least)/2)
	for i := range shown {
		add(fmt.Sprint("draw ", i), first(draws[i*size:]), least, most)
	}
	grid, err := pictures.Grid(imageTensor(f, cells), 1)
	if err != nil {
		return err
	}
	return chart.Picture(path, grid, names...)
}

// enlarged returns the observed values at the size of an example, or NaN if they have no place in one.
func (y measurement) enlarged(s datasets.Shape) []float64 {
	values := slices.Repeat([]float64{math.NaN()}, s.Channels*s.Height*s.Width)
	if y.factor == 0 {
		return values
	}
	for i := range values {
		at, stride, rest := 0, 1, i
		for axis, side := range slices.Backward(y.shape) {
			factor := y.factor
			if axis == 0 {
				factor = 1
			}
			at, stride, rest = at+rest%(side*factor)/factor*stride, stride*side, rest/(side*factor)
		}
		values[i] = y.Values[at]
	}
	return values
}

// posteriorPanels has a panel for each channel of a series, or one along the values of a point.
func posteriorPanels(m *diffusion.Model, y measurement, p *diffusion.Posterior) (panels []chart.Panel) {
	dims := m.Dims(1)
	length, observed, mean, sd := dims[len(dims)-1], y.enlarged(m.Shape(1)), widened(p.Mean.Float32s()), widened(p.SD.Float32s())
	for first := 0; first < len(mean); first += length {
		panel := chart.Panel{Title: "Posterior", Data: observed[first:][:length], Mean: mean[first:][:length], BandName: "± 2 sd"}
		for i := first; i < first+length; i++ {
			panel.Lower, panel.Upper = append(panel.Lower, mean[i]-2*sd[i]), append(panel.Upper, mean[i]+2*sd[i])
		}
		if len(dims) == 2 {
			panel.Index, panel.IndexName = strconv.Itoa, "column"
		} else if panel.YLabel = fmt.Sprint("channel ", first/length); m.Names != nil {
			panel.YLabel = m.Names[first/length]
		}
		panels = append(panels, panel)
	}
	return panels
}
