package chart

import (
	"math"
	"strconv"
	"time"

	"gonum.org/v1/plot"
)

// axis gives the x of a step. It goes on evenly where the steps have no names.
type axis func(step int) float64

func bySteps(step int) float64 { return float64(step) }

// plot returns an empty plot of the panel, and its x axis.
func (p Panel) plot() (*plot.Plot, axis) {
	if x, ok := p.axisOf(p.seconds); ok {
		dated := newPlot(plain(p.Title), plain(p.IndexName), plain(p.YLabel))
		dated.X.Tick.Marker = dateTicks{}
		return dated, x
	}
	x, label := p.axis()
	return newPlot(plain(p.Title), plain(label), plain(p.YLabel)), x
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

// dateTicks marks round dates and times on an axis of seconds since 1970.
type dateTicks struct{}

func (dateTicks) Ticks(least, most float64) (ticks []plot.Tick) {
	const mostTicks, hour, day, month = 8, 3600, 86400, 2629746
	mark := func(t time.Time, layout string) {
		if x := float64(t.Unix()); x >= least && x <= most {
			ticks = append(ticks, plot.Tick{Value: x, Label: t.Format(layout)})
		}
	}
	shortest, start := (most-least)/mostTicks, time.Unix(int64(least), 0).UTC()
	for _, gap := range []float64{1, 5, 15, 30, 60, 300, 900, 1800, hour, 3 * hour, 6 * hour, 12 * hour, day, 2 * day, 7 * day, 14 * day} {
		if gap < shortest {
			continue
		}
		layout := "2006-01-02"
		switch {
		case gap < 60:
			layout = "15:04:05"
		case gap < 6*hour:
			layout = "15:04"
		case gap < day:
			layout = "Jan 2 15:04"
		}
		length := time.Duration(gap) * time.Second
		for t := start.Truncate(length); float64(t.Unix()) <= most; t = t.Add(length) {
			mark(t, layout)
		}
		return ticks
	}
	for _, months := range []int{1, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 6000} {
		if float64(months)*month < shortest {
			continue
		}
		layout := "2006-01"
		if months >= 12 {
			layout = "2006"
		}
		first := 12 * start.Year() / months * months
		for t := time.Date(0, time.Month(first+1), 1, 0, 0, 0, 0, time.UTC); float64(t.Unix()) <= most; t = t.AddDate(0, months, 0) {
			mark(t, layout)
		}
		break
	}
	return ticks
}
