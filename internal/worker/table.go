package worker

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/parallel"
)

// table is the layout of a reply's arrays: which series and times their entries belong to.
type table struct {
	Offsets     int      `json:"offsets"` // the place of int64 values, as are FirstSteps and the rows
	Padded      int      `json:"padded"`
	FirstSteps  *int     `json:"first_steps,omitempty"`
	SeriesNames []string `json:"series_names,omitempty"`
	IndexName   string   `json:"index_name,omitempty"`

	// The rest is for data from a frame, whose own cells label the result. Rows count from 0.
	SeriesBy   string `json:"series_by,omitempty"`
	SeriesRows *int   `json:"series_rows,omitempty"` // a row of each series
	Rows       *int   `json:"rows,omitempty"`        // that of each step, or -1 if it is absent; nil if the steps are not the data's

	// Times has the text of each step that has no row.
	Times []string `json:"times,omitempty"`
}

// Table adds results to the reply. frame is the data that they are of, if the caller has it as a frame, and otherwise nil.
// The results of an array are padded as it was.
func (c *Call) Table(l datasets.Layout, results []datasets.Result, frame *datasets.Table) error {
	for _, r := range results {
		if l.Padded > 0 && !r.PerSeries {
			var err error
			if r.Values, err = padded(l, r); err != nil {
				return err
			}
		}
		content := bytesOf(r.Values)
		if r.Integer {
			content = c.narrowed(r.Values)
		}
		c.reply.Arrays = append(c.reply.Arrays, array{r.Name, r.Shape, c.attach(content), r.Columns, r.Labels, r.Integer, r.PerSeries})
	}
	ints := func(values []int) *int {
		if values == nil {
			return nil
		}
		return new(c.attach(bytesOf(values)))
	}
	t := &table{Offsets: *ints(l.Offsets), Padded: l.Padded, FirstSteps: ints(l.FirstStep), SeriesNames: l.SeriesNames}
	var rows []int
	if frame != nil && frame.Lines != nil {
		rows = rowsOf(l, frame)
		t.SeriesBy, t.SeriesRows, t.Rows = frame.SeriesBy, ints(firstRows(frame)), ints(rows)
	}
	if l.Index != nil {
		t.IndexName = l.IndexName
		t.Times = make([]string, 0)
		ownColumn := rows != nil && (slices.Contains(frame.Header, l.IndexName) || slices.Contains(frame.Header, "") && l.IndexName == "index")
		for step := range l.Offsets[len(l.Offsets)-1] {
			if !ownColumn || rows[step] < 0 {
				t.Times = append(t.Times, l.Index.At(step))
			}
		}
	}
	c.reply.Table = t
	return nil
}

// narrowed returns whole numbers as int32, with -1 for NaN, as a .npy has them.
func (c *Call) narrowed(values []float64) []byte {
	content, _ := c.server.shared.take(4 * len(values))
	if content == nil {
		content = make([]byte, 4*len(values))
	}
	parallel.Spans(len(values), 1, func(from, to int) {
		for i, x := range values[from:to] {
			if math.IsNaN(x) {
				x = -1
			}
			binary.LittleEndian.PutUint32(content[4*(from+i):], uint32(int32(x)))
		}
	})
	return content
}

// padded returns a result as [series][Padded]…, with NaN after the end of each series.
func padded(l datasets.Layout, r datasets.Result) ([]float64, error) {
	s := datasets.Series{Values: r.Values, Offsets: l.Offsets, Dim: numeric.Product(r.Shape)}
	size := l.Padded * s.Dim
	if len(r.Values) == s.Count()*size {
		return r.Values, nil
	}
	values, err := memory.Result("the result", nil, s.Count()*size)
	if err != nil {
		return nil, err
	}
	parallel.Spans(s.Count(), size, func(from, to int) {
		for i := from; i < to; i++ {
			series := values[i*size:][:size]
			for step := copy(series, s.At(i)); step < size; step++ {
				series[step] = math.NaN()
			}
		}
	})
	return values, nil
}

// rowsOf returns the frame's row for each step of a layout, or nil if it has other steps, as forecasts and scores do.
func rowsOf(l datasets.Layout, frame *datasets.Table) (rows []int) {
	if _, named := l.Index.(datasets.Names); named || l.FirstStep != nil || !slices.Equal(l.Offsets, frame.Offsets) {
		return nil
	}
	rows = make([]int, 0, frame.Steps())
	for series := range frame.Count() {
		for step := range frame.Len(series) {
			rows = append(rows, frame.Line(series, step)-1)
		}
	}
	return rows
}

func firstRows(frame *datasets.Table) (rows []int) {
	for series := range frame.SeriesNames {
		step := 0
		for frame.Line(series, step) == 0 {
			step++
		}
		rows = append(rows, frame.Line(series, step)-1)
	}
	return rows
}
