package chart

import (
	"cmp"
	"image/color"
	"slices"
	"strconv"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
)

// MaxPanels is how many panels a chart draws. It leaves out the rest.
const MaxPanels = 4

// Panel is one dimension of one series, and whatever a model makes of it.
type Panel struct {
	Title, YLabel string
	Data          []float64 // NaN is a gap
	Joined        bool      // a line joins the data's dots, so that a season shows
	Symbols       []string  // may name the values 0, 1, … of Data
	// Date and Index, if not nil, give each step's date or name. Date may go on past the end of Data.
	// Rising dates, or else names that are rising numbers, are the x axis, with the label IndexName.
	// Otherwise the steps are.
	Date      func(step int) (date time.Time, ok bool)
	Index     func(step int) string
	IndexName string

	// States are coloured bands behind the data. They are numbered from 0, and NaN or a negative number is none.
	States     []float64
	StateNames []string

	// Mean is a line, and Lower and Upper a band, from the step First. Bounds that are not finite are left out.
	Mean, Lower, Upper []float64
	First              int
	MeanName, BandName string // in the legend; by default "mean" and "interval"

	Hidden    bool      // the panel is of a hidden state, so Data only gives the steps
	Particles []float64 // [step][particle] of equal weight, as a shade behind Mean
}

// Column returns element d of each step of values, which is [step][dim].
func Column(values []float64, dim, d int) []float64 {
	if dim == 1 {
		return values
	}
	column := make([]float64, len(values)/dim)
	for step := range column {
		column[step] = values[step*dim+d]
	}
	return column
}

// Series draws panels one above another.
func Series(path string, panels []Panel) error {
	return Stack(path, panels[:min(len(panels), MaxPanels)])
}

// Stack is [Series] for panels of which none may be left out.
func Stack(path string, panels []Panel) error {
	var plots []*plot.Plot
	var keys, stateKeys []key
	for _, panel := range panels {
		p, x := panel.plot()
		stateKeys = panel.addStates(p, x, stateKeys)
		for _, k := range panel.addCurves(p, x) {
			if !slices.ContainsFunc(keys, func(known key) bool { return known.name == k.name }) {
				keys = append(keys, k)
			}
		}
		plots = append(plots, p)
	}
	if stateKeys != nil { // The states are then all that needs a legend.
		keys = slices.DeleteFunc(stateKeys, func(k key) bool { return k.mark == nil })
	}
	return stack(path, plots, keys)
}

// addStates draws the bands, and puts the key of each state that shows at its number in keys.
func (panel Panel) addStates(p *plot.Plot, x axis, keys []key) []key {
	behind := bandsOf(panel.States, x)
	p.Add(behind)
	for _, b := range behind {
		keys = append(keys, make([]key, max(b.state+1-len(keys), 0))...)
		keys[b.state] = key{"state " + strconv.Itoa(b.state), swatch{tint(b.state)}}
		if b.state < len(panel.StateNames) {
			keys[b.state].name = panel.StateNames[b.state]
		}
	}
	return keys
}

// addCurves draws the data and its estimate, and returns their keys.
func (panel Panel) addCurves(p *plot.Plot, x axis) (keys []key) {
	later := func(step int) float64 { return x(panel.First + step) }
	mean := curve{runs: thin(panel.Mean, later), colour: strong, width: 1.5}
	band := ribbonOf(panel.Lower, panel.Upper, later)
	if shade := cloud(panel.Particles, len(panel.Mean), x); shade != nil {
		p.Add(shade)
		keys = append(keys, key{"particles", swatch{strong}})
		mean.colour, mean.width = hue(1), 1
	}
	if panel.Symbols != nil {
		nameSymbols(&p.Y, panel.Symbols)
	}
	data := panel.observations(x)
	if data.radius == 0 { // Dense data would hide the band.
		p.Add(data, band, mean)
	} else {
		p.Add(band, data, mean)
	}
	if len(data.runs) > 0 {
		keys = append(keys, key{"observed", data})
	}
	if panel.Mean != nil {
		keys = append(keys, key{cmp.Or(panel.MeanName, "mean"), mean})
	}
	if len(band.runs) > 0 {
		keys = append(keys, key{cmp.Or(panel.BandName, "interval"), swatch{pale}})
	}
	p.X.Min, p.X.Max = edge(x, 0), edge(x, max(len(panel.Data), panel.First+len(panel.Mean)))
	return keys
}

// observations are dots while those can be told apart, and then a thin line. They are paler under a mean.
func (panel Panel) observations(x axis) curve {
	if panel.Hidden {
		return curve{}
	}
	data, grey := curve{runs: thin(panel.Data, x), colour: ink, radius: 1.7}, color.Gray{Y: 0x70}
	if len(panel.Data) > 2*pixels {
		data.width, data.radius, grey.Y = 0.5, 0, 0xa8
	}
	if panel.Joined || panel.States != nil && panel.Symbols == nil {
		data.width = 0.5
	}
	if panel.Mean != nil {
		data.colour = grey
	}
	return data
}

func nameSymbols(a *plot.Axis, symbols []string) {
	var ticks plot.ConstantTicks
	for i := 0; i < len(symbols); i += 1 + len(symbols)/12 {
		ticks = append(ticks, plot.Tick{Value: float64(i), Label: plain(symbols[i])})
	}
	a.Tick.Marker, a.Min, a.Max = ticks, -0.4, float64(len(symbols))-0.6
}

// Positions are the places of a moving thing, step by step. NaN is a gap.
type Positions struct{ X, Y []float64 }

// Track draws observed positions as dots and estimated ones as a line from a marked start.
func Track(path, title, xLabel, yLabel string, observed, estimated Positions) error {
	p := newPlot(title, xLabel, yLabel)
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
	keys := []key{{"observed", dots}, {"estimated", line}, {"start", start}}
	if observed.X == nil {
		keys = keys[1:]
	}
	return stack(path, []*plot.Plot{p}, keys)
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
