package posterior

import (
	"context"
	"slices"
	"strings"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/internal/outputs"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/session"
)

// readSeries reads the columns of a formula with states from the first table among the files, as mote particle does:
// in order of time, with a missing value for each absent step. It returns them, where each series starts, and the other files.
func (d Data) readSeries(ctx context.Context, s session.Session, f *formula.Formula) (datasets.Variables, []int, Data, error) {
	observed, inputs := f.Columns()
	place := slices.IndexFunc(d.Files, func(path string) bool { return !outputs.HasEnding(strings.TrimSuffix(path, ".gz"), ".json") })
	if place < 0 {
		d.also = slices.Concat(d.also, observed, inputs)
		return nil, nil, d, nil
	}
	path := d.Files[place]
	table, err := tables.Read(ctx, path, datasets.TableOptions{Columns: observed, Inputs: inputs, FileOptions: d.FileOptions})
	if err != nil {
		return nil, nil, d, err
	}
	s.Warn(table.Warnings...)
	if times := table.Timeline(); times != nil && (times.Moved || times.Absent > 0) {
		s.Note("%s is read in order of %q, with %s taken as missing.", datasets.SourceName(path), times.Name, phrase.Count(times.Absent, "absent step"))
	}
	if table.Count() > 1 {
		s.Note("%s has %s, which share the parameters.", datasets.SourceName(path), phrase.Count(table.Count(), "series"))
	}
	columns := datasets.Variables{}
	for k, name := range slices.Concat(observed, inputs) {
		from := table.Series
		if k >= len(observed) {
			from, k = table.Inputs, k-len(observed)
		}
		v := datasets.Variable{Shape: []int{table.Steps()}}
		for row := range slices.Chunk(from.Values, from.Dim) {
			v.Values = append(v.Values, row[k])
		}
		columns[name] = v
	}
	d.Files = slices.Delete(slices.Clone(d.Files), place, place+1)
	return columns, table.Offsets, d, f.CheckHeader(table.Header)
}
