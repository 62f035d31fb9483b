package chart

import (
	"image/color"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
)

// Lines draws each series against its steps, with its name in a legend if there are several.
func Lines(path, title string, names []string, series [][]float64) error {
	p := newPlot(plain(title), "step", "")
	var keys []key
	for i, values := range series[:min(len(series), maxLegend)] {
		line, name := curve{runs: thin(values, bySteps), colour: hue(i), width: 1.5}, strconv.Itoa(i)
		if i < len(names) {
			name = names[i]
		}
		p.Add(line)
		keys = append(keys, key{name, line})
	}
	if len(keys) == 1 {
		p.Y.Label.Text, keys = plain(keys[0].name), nil
	}
	return stack(path, []*plot.Plot{p}, keys)
}

// Positions are the places of a moving thing, step by step. NaN is a gap.
type Positions struct{ X, Y []float64 }

// Track draws observed positions as dots and estimated ones as a line from a marked start.
func Track(path, title, xLabel, yLabel string, observed, estimated Positions) error {
	p := newPlot(plain(title), plain(xLabel), plain(yLabel))
	dots := curve{runs: observed.sample(), colour: color.Gray{Y: 0x80}, radius: 1.7}
	line := curve{runs: estimated.sample(), colour: strong, width: 1.5}
	start := curve{colour: hue(1), radius: 4}
	if len(line.runs) > 0 {
		start.add(line.runs[0][0])
	}
	p.Add(dots, line, start)
	room := (p.X.Max - p.X.Min) / 40
	if room > 0 {
		p.X.Min, p.X.Max = p.X.Min-room, p.X.Max+room
	}
	return stack(path, []*plot.Plot{p}, []key{{"observed", dots}, {"estimated", line}, {"start", start}})
}

// sample keeps a few thousand evenly spaced steps.
func (p Positions) sample() (r runs) {
	steps := min(len(p.X), len(p.Y))
	for step := 0; step < steps; step += 1 + steps/4000 {
		if drawable(p.X[step]) && drawable(p.Y[step]) {
			r.add(plotter.XY{X: p.X[step], Y: p.Y[step]})
		} else {
			r.gap()
		}
	}
	return r
}
