package ssm

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/memory"
)

// FutureInputs returns the inputs for that many steps after each series of a table, from the values of
// another table. Columns and series are matched by name, and a future of one unnamed series serves all.
// Rows are matched by time if both tables have times, and otherwise by position.
//
// An input acts on the next step, so the last step's has no effect. The future may lack it.
func FutureInputs(data, future *datasets.Table, steps int) (datasets.Series, error) {
	inputs, _, err := futureRows(data, future, steps, steps-1)
	return inputs, err
}

// FutureRegressors is [FutureInputs] for values that act on their own step, so that every step needs its row.
//
// With an [AbsenceError] the result is still of use: each series that lacks a row has NaN, and served counts the others.
func FutureRegressors(data, future *datasets.Table, steps int) (regressors datasets.Series, served int, err error) {
	return futureRows(data, future, steps, steps)
}

// futureRows returns rows for that many steps, of which only the first few are needed.
func futureRows(data, future *datasets.Table, steps, needed int) (inputs datasets.Series, served int, absent error) {
	dim := data.Inputs.Dim
	if future.Dim != dim {
		return inputs, 0, fmt.Errorf("the data has %d inputs, and the future %d", dim, future.Dim)
	}
	future.Columns = reorder(future.Series, future.Columns, data.InputNames)
	sources, err := futureSeries(data, future)
	if err != nil {
		return inputs, 0, err
	}
	if err := memory.Check("the inputs", int64(min(8*float64(len(sources))*float64(steps)*float64(dim), 0x1p62))); err != nil {
		return inputs, 0, err
	}
	inputs = datasets.Series{Dim: dim, Offsets: data.Ahead(steps).Offsets, Values: make([]float64, len(sources)*steps*dim)}
	for i, source := range sources {
		first, err := firstFutureRow(data, future, i, source, steps, needed)
		if err != nil && data.SeriesNames != nil && source >= 0 {
			err = fmt.Errorf("series %.40q: %w", data.SeriesNames[i], err)
		}
		switch {
		case errors.As(err, new(AbsenceError)):
			absent = cmp.Or(absent, err)
			floats.AddConst(math.NaN(), inputs.At(i))
		case err != nil:
			return inputs, 0, err
		default:
			served++
			copy(inputs.At(i), future.At(source)[first*dim:][:needed*dim])
		}
	}
	return inputs, served, absent
}

// AbsenceError is the lack of a row that one series needs.
type AbsenceError struct{ error }

// futureSeries returns the series of the future that goes with each of the data's, or -1.
func futureSeries(data, future *datasets.Table) ([]int, error) {
	sources := make([]int, data.Count())
	if data.SeriesNames == nil || future.SeriesNames == nil {
		if future.Count() != 1 && future.Count() != data.Count() {
			return nil, fmt.Errorf("there are inputs for %d series, and the data has %d", future.Count(), data.Count())
		}
		for i := range sources {
			sources[i] = i % future.Count()
		}
		return sources, nil
	}
	byName := make(map[string]int, future.Count())
	for i, name := range future.SeriesNames {
		byName[name] = i
	}
	for i, name := range data.SeriesNames {
		source, found := byName[name]
		if !found {
			source = -1
		}
		sources[i] = source
	}
	return sources, nil
}

// firstFutureRow returns the row of a series of the future that holds the first step after a series of the data.
func firstFutureRow(data, future *datasets.Table, series, source, steps, needed int) (int, error) {
	if source < 0 {
		return 0, AbsenceError{fmt.Errorf("there are no inputs for the series %.40q", data.SeriesNames[series])}
	}
	rows, end := future.Len(source), data.Len(series)
	if needed == 0 {
		return 0, nil
	}
	if !sameKindOfTime(data, future, series, source) {
		if rows != steps && rows != needed {
			return 0, fmt.Errorf("there are %d rows, and no times to choose them by: give one for each of the %d steps", rows, steps)
		}
		return 0, nil
	}
	first := 0
	for first < rows && timeKey(future, source, first) != timeKey(data, series, end) {
		first++
	}
	for step := range steps {
		row := first + step
		if row < rows && timeKey(future, source, row) == timeKey(data, series, end+step) {
			continue
		}
		if step > 0 && row < rows && timeKey(future, source, row) == timeKey(future, source, row-1) {
			return 0, fmt.Errorf("there are two rows for %s: remove one, or add the data's column of series", future.Time(source, row))
		}
		if step < needed {
			return 0, AbsenceError{fmt.Errorf("there is no row for %s, which is step %d of the forecast: add it", data.Time(series, end+step), step+1)}
		}
	}
	return first, nil
}

// sameKindOfTime reports whether the rows of the future can be found by the times that follow the data.
func sameKindOfTime(data, future *datasets.Table, series, source int) bool {
	if data.Timeline() == nil || !data.Timeline().HasCalendar(series) || future.Timeline() == nil || future.Len(source) == 0 {
		return false
	}
	_, dated := data.Date(series, data.Len(series))
	_, futureDated := future.Date(source, 0)
	if dated || futureDated {
		return dated == futureDated
	}
	// Numbers that start again only count the steps ahead, unless they go on to the end of the data.
	restarts := slices.Contains([]string{"0", "1"}, future.Time(source, 0))
	return !restarts || future.Len(source) > data.Len(series) && future.Time(source, data.Len(series)) == data.Time(series, data.Len(series))
}

// timeKey spells a step's time in a way that does not depend on its file.
func timeKey(t *datasets.Table, series, step int) string {
	if date, ok := t.Date(series, step); ok {
		return date.Format(time.RFC3339Nano)
	}
	return t.Time(series, step)
}

// LastInputs returns inputs for that many steps after each series, which all repeat its last ones.
func LastInputs(inputs datasets.Series, steps int) (datasets.Series, error) {
	if inputs.Dim == 0 {
		return inputs, errors.New("there are no inputs to repeat")
	}
	if err := memory.Check("the inputs", int64(min(16*float64(inputs.Count())*float64(steps)*float64(inputs.Dim), 0x1p62))); err != nil {
		return inputs, err
	}
	each := make([][]float64, inputs.Count())
	for i := range each {
		last := make([]float64, inputs.Dim)
		copy(last, inputs.At(i)[max(inputs.Len(i)-1, 0)*inputs.Dim:])
		each[i] = slices.Repeat(last, steps)
	}
	return datasets.NewSeries(inputs.Dim, each...), nil
}
