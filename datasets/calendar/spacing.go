package calendar

import (
	"math"
	"slices"
)

const (
	// jitter is the share of a step by which a gap may miss a whole number of steps. Loggers are late, and
	// decimal years are rounded; a model's step is hardly ever known better than this.
	jitter = 0.1
	// drift is what each further step of a long gap adds to that.
	drift = 0.01
	// A series may have this many absent steps for each row, and a few more. Beyond that, a mistyped
	// year or uneven times are likelier than gaps.
	absentPerRow, absentAnyway = 10, 100
)

// spacing is how the times of a series lie on a calendar.
type spacing struct {
	grid
	steps  []int // of each row, from 0; nil if the rows are consecutive
	absent int
	single int // the gaps of one step
	stray  int // the first row that is not on the calendar, or 0 if all are
}

// inferSpacing finds the calendar that leaves the fewest steps of a series absent.
func (s *series) inferSpacing(dated bool) spacing {
	candidates := []unit{linear}
	if dated && s.offsets != nil {
		candidates = append(candidates, elapsed)
		// Among days, a change of clocks is small enough to pass for jitter.
		if s.positions(grid{unit: elapsed}).isExact() && !positions(s.wall).isExact() {
			slices.Reverse(candidates)
		}
	}
	if dated && s.oneADay() {
		candidates = append(candidates, workdays)
	}
	if dated && s.twoAMonth() {
		candidates = slices.Insert(candidates, 0, halfMonths)
	}
	if dated && s.oneAMonth() {
		candidates = slices.Insert(candidates, 0, months)
	}
	var best spacing
	for i, u := range candidates {
		g := grid{unit: u, size: 1}
		at := s.positions(g)
		if u != workdays && u != halfMonths {
			g.size = at.shortestStep()
		}
		p := at.countSteps(g, dated)
		if p.stray == 0 {
			p.stray = at.implausibleRow(p, dated)
		}
		if i == 0 || p.stray == 0 && (best.stray > 0 || p.absent < best.absent) {
			best = p
		}
		if best.stray == 0 && best.absent == 0 {
			break
		}
	}
	return best
}

// allowRounding returns the spacing of even times that only rounding has made uneven, as in 0.03, 0.07, 0.1. If the
// times are not such, it returns uneven.
func (s *series) allowRounding(lastPlace float64, uneven spacing) spacing {
	const fewestPlaces = 2.5 // in a step; with fewer, an absent step would pass for rounding
	gaps := len(s.wall) - 1
	size := (s.wall[gaps] - s.wall[0]) / float64(gaps)
	for row, wall := range s.wall {
		if size < fewestPlaces*lastPlace || math.Abs(wall-s.wall[0]-float64(row)*size) >= lastPlace {
			return uneven
		}
	}
	return spacing{grid: grid{size: size}, single: gaps}
}

// positions are the times of a series in the unit of some calendar.
type positions []float64

func (s *series) positions(g grid) positions {
	if g.unit == linear {
		return s.wall
	}
	at := make(positions, len(s.wall))
	for row, wall := range s.wall {
		at[row] = g.position(wall, s.offset(row))
	}
	return at
}

func (at positions) gap(row int) float64 { return at[row] - at[row-1] }

// isExact reports whether every gap is a whole number of the shortest step, with no jitter.
func (at positions) isExact() bool {
	step := at.shortestStep()
	return !slices.ContainsFunc(at, func(x float64) bool { return math.Mod(x-at[0], step) != 0 })
}

// oneADay reports whether every time is at about the same time of day.
func (s *series) oneADay() bool {
	return !slices.ContainsFunc(s.wall, func(wall float64) bool { return !isNearlyWhole((wall - s.wall[0]) / day) })
}

// isNearlyWhole reports whether a number of steps is whole, to within the jitter.
func isNearlyWhole(steps float64) bool {
	return math.Abs(steps-math.Round(steps)) <= jitter
}

// twoAMonth reports whether every date is at the turn or in the middle of a month, and there are enough to show it.
func (s *series) twoAMonth() bool {
	const fewest = 4
	return len(s.wall) >= fewest && s.wall[1]-s.wall[0] > 12*day && s.wall[1]-s.wall[0] < 18*day &&
		!slices.ContainsFunc(s.wall, func(wall float64) bool { return math.IsNaN(grid{unit: halfMonths}.position(wall, 0)) })
}

// oneAMonth reports whether every date is in the same week of its month, counted from the start or from the end.
func (s *series) oneAMonth() bool {
	if len(s.wall) > 4 && s.isEven() { // no four months in a row are of one length
		return false
	}
	earliest, latest := 31, 0
	for row, wall := range s.wall {
		if row > 0 && wall-s.wall[row-1] < 21*day {
			return false
		}
		date := toTime(wall).Day()
		earliest, latest = min(earliest, date), max(latest, date)
	}
	if latest-earliest < 7 {
		return true
	}
	nearestEnd, furthestEnd := 31, 0
	for _, wall := range s.wall {
		t := toTime(wall)
		left := lastDay(t) - t.Day()
		nearestEnd, furthestEnd = min(nearestEnd, left), max(furthestEnd, left)
	}
	return furthestEnd-nearestEnd < 7
}

// shortestStep returns the median of the gaps that are about as short as the shortest.
func (at positions) shortestStep() float64 {
	const enough, alike = 1001, 1.45 // the next multiple of a step is further than this, jitter and all
	shortest := math.Inf(1)
	for row := 1; row < len(at); row++ {
		shortest = min(shortest, at.gap(row))
	}
	short := make([]float64, 0, min(len(at), enough))
	for row := 1; row < len(at) && len(short) < enough; row++ {
		if gap := at.gap(row); gap <= max(alike*shortest, shortest) {
			short = append(short, gap)
		}
	}
	slices.Sort(short)
	return short[len(short)/2]
}

// countSteps counts the steps between the rows of a series on a calendar.
func (at positions) countSteps(g grid, dated bool) spacing {
	p := spacing{grid: g}
	slack := jitter
	if dated && g.unit == linear && g.size >= 7*day {
		slack = max(jitter, 2*day/g.size) // a holiday moves a weekly reading
	}
	for row := 1; row < len(at); row++ {
		ratio := at.gap(row) / g.size
		n := math.Round(ratio)
		if !(n >= 1 && n < math.MaxInt32 && math.Abs(ratio-n) <= slack+drift*(n-1)) {
			p.stray = row
			return p
		}
		p.add(row, int(n), len(at))
	}
	if g.unit <= elapsed && len(at) > 1 { // the whole span gives a step's length best
		last := len(at) - 1
		p.size = (at[last] - at[0]) / float64(last+p.absent)
	}
	return p
}

// snapToSteps puts each row at the nearest step of a calendar that the caller has named.
func (at positions) snapToSteps(g grid) spacing {
	p := spacing{grid: g}
	before := 0.0
	for row := 1; row < len(at); row++ {
		step := math.Round((at[row] - at[0]) / g.size)
		if !(step > before && step < math.MaxInt32) {
			p.stray = row
			return p
		}
		p.add(row, int(step-before), len(at))
		before = step
	}
	return p
}

// add records that a row is n steps after the one before it.
func (p *spacing) add(row, n, rows int) {
	if n == 1 {
		p.single++
	} else if p.steps == nil {
		p.steps = make([]int, rows)
		for i := range row {
			p.steps[i] = i
		}
	}
	p.absent += n - 1
	if p.steps != nil {
		p.steps[row] = row + p.absent
	}
}

// implausibleRow returns a row that makes an inferred calendar hard to believe, or 0. One stray time must not
// halve the step of all the others, nor one mistyped year add a century of gaps.
func (at positions) implausibleRow(p spacing, dated bool) int {
	inexact, firstInexact := 0, 0
	for row := len(at) - 1; row > 0 && dated && p.unit == linear && p.size >= 6*day; row-- {
		if !isNearlyWhole(at.gap(row) / p.size) {
			inexact, firstInexact = inexact+1, row
		}
	}
	if 2*inexact > len(at) {
		return firstInexact
	}
	if p.steps == nil {
		return 0
	}
	counts := map[int]int{}
	commonest, firstSingle, widest := 0, 1, 1
	for row := len(p.steps) - 1; row > 0; row-- {
		n := p.steps[row] - p.steps[row-1]
		if n == 1 {
			firstSingle = row
			continue
		}
		counts[n]++
		commonest = max(commonest, counts[n])
		if n > p.steps[widest]-p.steps[widest-1] {
			widest = row
		}
	}
	switch {
	case p.absent > absentPerRow*len(at)+absentAnyway:
		return widest
	case 3*p.single < commonest:
		return firstSingle
	}
	return 0
}
