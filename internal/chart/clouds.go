package chart

import (
	"image"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
)

// CloudPanel is a hidden state if it has a Mean, and otherwise the panel's data.
type CloudPanel struct {
	Panel
	Mean      []float64 // at each step of Data
	Particles []float64 // [step][particle], of equal weight; without them, the mean is the state itself
}

// Clouds draws particles as a shade that is darkest where each step's are densest, so that all its modes show.
func Clouds(path string, panels []CloudPanel) error {
	var plots []*plot.Plot
	var keys []key
	addKey := func(name string, mark plot.Thumbnailer) {
		if !slices.ContainsFunc(keys, func(k key) bool { return k.name == name }) {
			keys = append(keys, key{name, mark})
		}
	}
	for _, panel := range panels[:min(len(panels), MaxPanels)] {
		if len(plots) > 0 {
			panel.Title = ""
		}
		p, x := panel.plot()
		mean := curve{runs: thin(panel.Mean, x), colour: hue(1), width: 1}
		switch {
		case panel.Mean == nil:
			data := observations(panel.Data, x, ink)
			p.Add(data)
			addKey("observed", data)
		case panel.Particles == nil:
			mean.colour = strong
			p.Add(mean)
			addKey("state", mean)
		default:
			if shade := cloud(panel.Particles, len(panel.Mean), x); shade != nil {
				p.Add(shade)
			}
			p.Add(mean)
			addKey("particles", swatch{strong})
			addKey("mean", mean)
		}
		p.X.Min, p.X.Max = edge(x, 0), edge(x, len(panel.Data))
		plots = append(plots, p)
	}
	return stack(path, plots, keys)
}

// edge returns where a step begins.
func edge(x axis, step int) float64 { return (x(step-1) + x(step)) / 2 }

// cloud returns nil if there is nothing to draw.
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
