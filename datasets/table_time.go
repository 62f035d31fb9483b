package datasets

// TimeOptions say how a table's index becomes steps.
type TimeOptions struct {
	// Events lets the rows come at any times, as in a log, for models that need only their order.
	Events bool
}

// Time returns the index of a step of a series, or "" if it has none. A step may lie past the series' end.
func (t *Table) Time(series, step int) string {
	if t.Index == nil || step >= t.Len(series) {
		return ""
	}
	return t.Index.At(t.Offsets[series] + step)
}

// Ahead returns the layout of results that have that many steps after the end of each series.
func (t *Table) Ahead(steps int) Layout {
	layout := Layout{Offsets: make([]int, t.Count()+1), SeriesNames: t.SeriesNames}
	for i := range t.Count() {
		layout.Offsets[i+1] = (i + 1) * steps
		layout.FirstStep = append(layout.FirstStep, t.Len(i))
	}
	return layout
}
