package chart

import (
	"maps"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg/draw"
)

// StatePanel is a series and the state at each of its steps.
type StatePanel struct {
	Panel
	States  []float64 // numbered from 0; NaN or a negative number is none
	Names   []string  // of the states; optional
	Symbols []string  // of the values 0, 1, … of Data; optional
}

// States draws states as coloured bands behind the data.
func States(path string, panels []StatePanel) error {
	var plots []*plot.Plot
	names := map[int]string{}
	for _, panel := range panels[:min(len(panels), MaxPanels)] {
		p, x := panel.plot()
		behind := bandsOf(panel.States, x)
		for _, b := range behind {
			names[b.state] = "state " + strconv.Itoa(b.state)
			if b.state < len(panel.Names) {
				names[b.state] = panel.Names[b.state]
			}
		}
		data := observations(panel.Data, x, ink)
		if panel.Symbols == nil {
			data.width = 0.5
		} else {
			nameSymbols(&p.Y, panel.Symbols)
		}
		p.Add(behind, data)
		plots = append(plots, p)
	}
	var keys []key
	for _, state := range slices.Sorted(maps.Keys(names)) {
		keys = append(keys, key{names[state], swatch{tint(state)}})
	}
	return stack(path, plots, keys)
}

func nameSymbols(a *plot.Axis, symbols []string) {
	var ticks plot.ConstantTicks
	for i := 0; i < len(symbols); i += 1 + len(symbols)/12 {
		ticks = append(ticks, plot.Tick{Value: float64(i), Label: plain(symbols[i])})
	}
	a.Tick.Marker, a.Min, a.Max = ticks, -0.4, float64(len(symbols))-0.6
}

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
		b := band{slices.Index(counts, slices.Max(counts)), (x(first-1) + x(first)) / 2, (x(end-1) + x(end)) / 2}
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
