package chart

import (
	"math"
	"strconv"

	"gonum.org/v1/plot"
)

// axis gives the x of a step. It goes on evenly where the steps have no names.
type axis func(step int) float64

func bySteps(step int) float64 { return float64(step) }

// edge returns where a step begins.
func edge(x axis, step int) float64 { return (x(step-1) + x(step)) / 2 }

// plot returns an empty plot of the panel, and its x axis.
func (p Panel) plot() (*plot.Plot, axis) {
	if x, ok := p.axisOf(p.seconds); ok {
		dated := newPlot(p.Title, p.IndexName, p.YLabel)
		dated.X.Tick.Marker = dateTicks{}
		return dated, x
	}
	x, label := p.axis()
	return newPlot(p.Title, label, p.YLabel), x
}

func (p Panel) axis() (axis, string) {
	if x, ok := p.axisOf(p.number); ok {
		return x, p.IndexName
	}
	return bySteps, "step"
}

// seconds returns a step's date in seconds since 1970, or NaN.
func (p Panel) seconds(step int) float64 {
	if p.Date == nil {
		return math.NaN()
	}
	if date, ok := p.Date(step); ok {
		return float64(date.UnixMicro()) / 1e6
	}
	return math.NaN()
}

// number returns the number that a step's name is, or NaN.
func (p Panel) number(step int) float64 {
	if p.Index == nil || step >= len(p.Data) {
		return math.NaN()
	}
	if x, err := strconv.ParseFloat(p.Index(step), 64); err == nil {
		return x
	}
	return math.NaN()
}

// axisOf returns the axis on which each step lies where read puts it, if those places rise.
func (p Panel) axisOf(read func(step int) float64) (_ axis, ok bool) {
	if len(p.Data) == 0 {
		return nil, false
	}
	last, previous := len(p.Data)-1, math.Inf(-1)
	for first := range buckets(len(p.Data)) {
		x := read(first)
		if !drawable(x) || x < previous {
			return nil, false
		}
		previous = x
	}
	start, pace := read(0), 1.0
	if last > 0 {
		pace = (read(last) - start) / float64(last)
	}
	return func(step int) float64 {
		if step >= 0 {
			if x := read(step); drawable(x) {
				return x
			}
		}
		return start + pace*float64(step)
	}, drawable(pace) && pace > 0
}
