package calendar

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/parallel"
)

// layOut returns the timeline under one reading of the index.
func layOut(r Rows, x *index, o Options) (*Timeline, error) {
	all := make([]*series, len(r.Offsets)-1)
	parallel.Spans(len(all), 10*r.count()/len(all), func(from, to int) {
		for i := from; i < to; i++ {
			all[i] = newSeries(x, r.Offsets[i], r.Offsets[i+1])
		}
	})
	if err := refuseRepeats(r, x, all, o); err != nil {
		return nil, err
	}
	t := &Timeline{Name: x.Name, index: x}
	inOrderOnly := func(s *series) bool { return s.repeat > 0 || s.wrapped && !x.dated }
	if o.Step == EachRow || x.orderOnly || slices.ContainsFunc(all, inOrderOnly) {
		return t, t.fill(all, nil)
	}
	spacings, err := spacingsOf(r, x, all, o)
	if err != nil {
		return nil, err
	}
	return t, t.fill(all, spacings)
}

// spacingsOf returns how each series lies on its calendar, or nil if the rows are only in order.
func spacingsOf(r Rows, x *index, all []*series, o Options) ([]spacing, error) {
	spacings := make([]spacing, len(all))
	named, isNamed := o.Step.grid()
	if isNamed && !x.dated && named.unit != linear {
		named = grid{size: 1} // numbers of days or years count themselves
	}
	parallel.Spans(len(all), 20*r.count()/len(all), func(from, to int) {
		for i := from; i < to; i++ {
			if isNamed {
				g := named
				if g.unit == linear && all[i].offsets != nil {
					g.unit = elapsed
				}
				spacings[i] = all[i].positions(g).snapToSteps(g)
			} else if len(all[i].wall) > 1 {
				spacings[i] = all[i].inferSpacing(x.dated)
				if spacings[i].stray > 0 {
					spacings[i] = all[i].allowRounding(x.lastPlace, spacings[i])
				}
			}
		}
	})
	if !isNamed {
		shareCalendar(all, spacings, x.dated)
	}
	single, gaps := 0, 0
	for i, p := range spacings {
		s := all[i]
		switch {
		case p.stray > 0 && (o.Need == EvenSteps || isNamed):
			return nil, fmt.Errorf("line %d: %w: %.40q follows %.40q%s",
				r.Line(s.row(p.stray)), ErrUneven, x.At(s.row(p.stray)), x.At(s.row(p.stray-1)), p.usualStep(x.dated))
		case p.stray > 0:
			return nil, nil
		case o.NoGaps && p.absent > 0:
			if err := spacings[i].skipHolidays(r, x, s); err != nil {
				return nil, err
			}
		}
		single += p.single
		gaps += len(s.wall) - 1
	}
	// Events on scattered days are consecutive, but a daily record that lacks a few days has gaps.
	if o.Need == EventLog && !isNamed && 3*single < 2*gaps {
		return nil, nil
	}
	return spacings, nil
}

func (p spacing) usualStep(dated bool) string {
	if !(p.size > 0) {
		return ""
	}
	return ", and the usual step is " + p.describe(dated)
}

// skipHolidays makes the rows consecutive if only holidays part them, and is otherwise an error.
func (p *spacing) skipHolidays(r Rows, x *index, s *series) error {
	const longestHoliday = 7 // working days
	for row := 1; row < len(p.steps); row++ {
		if absent := p.steps[row] - p.steps[row-1] - 1; absent > 0 && p.unit != workdays || absent > longestHoliday {
			return fmt.Errorf("line %d: %.40q follows %.40q in steps of %s, and %w",
				r.Line(s.row(row)), x.At(s.row(row)), x.At(s.row(row-1)), p.describe(x.dated), ErrAbsent)
		}
	}
	p.steps, p.absent = nil, 0
	return nil
}

// shareCalendar gives the table's usual calendar to each series that lies on it, and is too short or too sparse to show one of its own.
func shareCalendar(all []*series, spacings []spacing, dated bool) {
	const convincing = 7 // gaps of one step
	type kind struct {
		unit unit
		size float64
	}
	kindOf := func(p spacing) kind { return kind{p.unit, math.Round(10 * math.Log(p.size))} } // to within the jitter
	votes := map[kind]int{}
	var usual spacing
	longest := 0
	for i, p := range spacings {
		if p.stray > 0 || p.size == 0 {
			continue
		}
		longest = max(longest, len(all[i].wall)+p.absent)
		votes[kindOf(p)] += p.single
		// A tie goes by the calendars, so that the order of the series does not matter.
		lead := votes[kindOf(p)] - votes[kindOf(usual)]
		if usual.size == 0 || cmp.Or(lead, cmp.Compare(usual.unit, p.unit), cmp.Compare(usual.size, p.size)) > 0 {
			usual = p
		}
	}
	for i, own := range spacings {
		s := all[i]
		isUsual := own.size > 0 && kindOf(own) == kindOf(usual)
		hasOwn := own.single >= convincing && 4*own.absent <= len(s.wall)
		if usual.size == 0 || own.stray == 0 && (isUsual || hasOwn) {
			continue
		}
		onUsual := usual.unit != months || s.oneAMonth()
		at := s.positions(usual.grid)
		if p := at.countSteps(usual.grid, dated); onUsual && p.stray == 0 && p.absent <= absentPerRow*longest && !math.IsNaN(at[0]) {
			spacings[i] = p
		}
	}
}

// fill lays the series out one after another, with a place for each absent step.
func (t *Timeline) fill(all []*series, spacings []spacing) error {
	t.Offsets = make([]int, len(all)+1)
	for i, s := range all {
		t.Offsets[i+1] = t.Offsets[i] + len(s.wall)
		t.Moved = t.Moved || s.rows != nil
		if spacings != nil {
			t.Offsets[i+1] += spacings[i].absent
			t.Absent += spacings[i].absent
			t.grids = append(t.grids, s.completeGrid(spacings[i].grid))
		}
	}
	if !t.Moved && t.Absent == 0 {
		return nil
	}
	if err := memory.Check("the absent steps", 8*int64(t.Offsets[len(all)])); err != nil {
		return err
	}
	t.rows = make([]int, 0, t.Offsets[len(all)])
	for i, s := range all {
		for row := range s.wall {
			if row > 0 && spacings != nil && spacings[i].steps != nil {
				for back := 1; back < spacings[i].steps[row]-spacings[i].steps[row-1]; back++ {
					t.rows = append(t.rows, -back)
				}
			}
			t.rows = append(t.rows, s.row(row))
		}
	}
	return nil
}

// completeGrid adds to a grid what it needs to give the dates that a series lacks.
func (s *series) completeGrid(g grid) grid {
	switch g.unit {
	case months:
		g.monthDay = usualMonthDay(s.wall)
	case halfMonths:
		g.halfDays = usualHalfDays(s.wall)
	case elapsed:
		g.zone = s.zone
	}
	return g
}
