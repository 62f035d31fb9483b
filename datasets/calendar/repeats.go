package calendar

import "slices"

// refuseRepeats returns an error if a time comes twice in a series, unless the model can take that as a tie.
func refuseRepeats(r Rows, x *index, all []*series, o Options) error {
	i := slices.IndexFunc(all, func(s *series) bool { return s.repeat > 0 || s.wrapped })
	if i < 0 || o.Step == EachRow {
		return nil
	}
	s := all[i]
	if s.wrapped { // months that come round may be those of another series
		s = newSeries(&index{wall: x.wall}, s.first, s.first+len(s.wall))
	}
	if s.repeat == 0 {
		return nil
	}
	by := splitter(r, x, s)
	if by == "" && (all[i].repeat == 0 || o.Need == EventLog || o.Need == Sequence && s.tiesAtRandom()) {
		return nil
	}
	if o.Need != EvenSteps && !s.fillsCalendar(x.dated) {
		return nil
	}
	lines := [2]int{r.Line(s.row(s.repeat - 1)), r.Line(s.row(s.repeat))}
	return &RepeatError{Time: x.At(s.row(s.repeat)), Lines: [2]int{min(lines[0], lines[1]), max(lines[0], lines[1])}, By: by}
}

// tiesAtRandom reports whether the number of rows varies from time to time, as each day's sales do. Several
// series mostly have the same number, and so does a record with a few rows that were entered twice.
func (s *series) tiesAtRandom() bool {
	const fewestTimes = 8
	rowsAt, timesWith := map[float64]int{}, map[int]int{}
	for i := range s.wall {
		rowsAt[s.instant(i)]++
	}
	commonest := 0
	for _, rows := range rowsAt {
		timesWith[rows]++
		commonest = max(commonest, timesWith[rows])
	}
	return len(rowsAt) >= fewestTimes && len(timesWith) > 3 && 2*commonest < len(rowsAt)
}

// fillsCalendar reports whether a series' distinct times are those of a regular record, and not of a log.
func (s *series) fillsCalendar(dated bool) bool {
	distinct := &series{wall: slices.Compact(slices.Sorted(slices.Values(s.wall)))}
	if len(distinct.wall) < 2 {
		return false
	}
	p := distinct.infer(dated)
	return p.off == 0 && 3*p.single >= 2*(len(distinct.wall)-1)
}

// splitter returns the name of a column with one row for each of its values at most of a series' times, or "".
func splitter(r Rows, x *index, s *series) string {
	if r.Others == nil {
		return ""
	}
	type pair struct {
		cell string
		time float64
	}
	times := len(slices.Compact(slices.Sorted(slices.Values(s.wall))))
	for _, c := range r.Others() {
		levels, pairs := map[string]bool{}, map[pair]bool{}
		splits := true
		for i := 0; i < len(s.wall) && splits; i++ {
			row := s.row(i)
			levels[c.At(row)], pairs[pair{c.At(row), x.instant(row)}] = true, true
			splits = len(pairs) == i+1 && len(levels)*times <= 2*len(s.wall)
		}
		if splits && len(levels) < len(s.wall) {
			return c.Name
		}
	}
	return ""
}
