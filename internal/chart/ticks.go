package chart

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"gonum.org/v1/plot"
)

// roundTicks marks multiples of 1, 2 or 5 times a power of ten.
// gonum's default gives only about three labels, such as 10, 60 and 110, or years such as 1875.00.
var roundTicks plot.TickerFunc = func(least, most float64) (ticks []plot.Tick) {
	power := math.Floor(math.Log10((most - least) / 4))
	gap := math.Pow(10, power)
	if count := (most - least) / gap; count > 18 {
		gap *= 5
	} else if count > 9 {
		gap *= 2
	}
	for i := math.Ceil(least / gap); i*gap <= most; i++ {
		value := i*gap + 0 // not -0
		label := strconv.FormatFloat(value, 'f', max(-int(power), 0), 64)
		if len(label) > 12 {
			label = strconv.FormatFloat(value, 'g', 12, 64)
		}
		ticks = append(ticks, plot.Tick{Value: value, Label: label})
	}
	return ticks
}

// sparseTicks are round ticks for a short axis.
var sparseTicks plot.TickerFunc = func(least, most float64) []plot.Tick {
	middle, half := (least+most)/2, (most-least)*0.75
	return slices.DeleteFunc(roundTicks(middle-half, middle+half), func(t plot.Tick) bool { return t.Value < least || t.Value > most })
}

// wholeTicks are round ticks at whole numbers.
var wholeTicks plot.TickerFunc = func(least, most float64) (ticks []plot.Tick) {
	for _, tick := range roundTicks(least, most) {
		if whole := math.Round(tick.Value); math.Abs(tick.Value-whole) < 1e-6 {
			ticks = append(ticks, plot.Tick{Value: whole, Label: fmt.Sprintf("%.12g", whole)})
		}
	}
	return ticks
}

// powerTicks labels an axis of logarithms with the numbers themselves.
var powerTicks plot.TickerFunc = func(least, most float64) []plot.Tick {
	ticks := wholeTicks(least, most)
	for i := range ticks {
		ticks[i].Label = fmt.Sprintf("%.3g", math.Pow(10, ticks[i].Value))
	}
	return ticks
}

// lossTicks labels 1, 2 and 5 of each decade, since a loss seldom spans more than two. gonum's label only the 1.
var lossTicks plot.TickerFunc = func(least, most float64) (ticks []plot.Tick) {
	for power := math.Floor(math.Log10(least)); power <= math.Log10(most); power++ {
		for _, digit := range []float64{1, 2, 5} {
			if value := digit * math.Pow(10, power); value >= least && value <= most {
				ticks = append(ticks, plot.Tick{Value: value, Label: fmt.Sprintf("%.3g", value)})
			}
		}
	}
	if len(ticks) < 3 { // The loss of a short run, or of one on points, spans less than a decade.
		return roundTicks(least, most)
	}
	return ticks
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
