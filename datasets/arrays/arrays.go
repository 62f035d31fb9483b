// Package arrays reads and writes examples that are numbers in units of their own: points, series and fields, in
// .npy files and tables. In memory their channels come first, and [datasets.Form] records how the file had them, so
// that samples can be written alike. docs/data.md has the rules.
package arrays

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/edsrzf/mmap-go"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/input"
	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/internal/memory"
)

// Options settle what a file leaves open. The zero value lets the file decide.
type Options struct {
	// Layout names the axes of the file. It is one of [Layouts].
	Layout string `json:"layout,omitempty"`

	// The rest are for a table: its columns of values, of classes and of series, and the [datasets.FileOptions].
	Columns     []string `json:"columns,omitempty"`
	LabelColumn string   `json:"label_column,omitempty"`
	Series      string   `json:"series,omitempty"`
	Header      string   `json:"header,omitempty"`
	Totals      string   `json:"totals,omitempty"`
	Sheet       string   `json:"sheet,omitempty"`
}

// Or fills the zero fields from other options.
func (o Options) Or(other Options) Options {
	if o.Columns == nil {
		o.Columns = other.Columns
	}
	return Options{
		cmp.Or(o.Layout, other.Layout), o.Columns, cmp.Or(o.LabelColumn, other.LabelColumn), cmp.Or(o.Series, other.Series),
		cmp.Or(o.Header, other.Header), cmp.Or(o.Totals, other.Totals), cmp.Or(o.Sheet, other.Sheet),
	}
}

// CheckNoTable refuses the options that only a table takes.
func (o Options) CheckNoTable(source string) error {
	if o.Columns == nil && o.LabelColumn+o.Series+o.Header+o.Totals+o.Sheet == "" {
		return nil
	}
	return advice.Usagef("%s is not a table: leave out %v, %v and the other options of tables",
		source, advice.Option("Columns"), advice.Option("LabelColumn"))
}

// File is the examples in a file.
type File struct {
	*datasets.Examples
	// Notes tell the user what was left out, and what was read in the likelier of two ways.
	Notes []string

	mapped mmap.MMap
}

// Open reads a .npy file or a table, and refuses a value that is missing or not finite.
// An array of over 256 MiB is mapped until Close, and so may be larger than memory.
func Open(ctx context.Context, path string, o Options) (*File, error) {
	return request{Options: o}.open(ctx, path)
}

// Close releases a mapped file. Its examples cannot be read after that.
func (f *File) Close() error {
	if f.mapped == nil {
		return nil
	}
	return f.mapped.Unmap()
}

// ReadLike reads examples of the shape of others into memory, in the layout and under the column names of those.
// An array may be one example, without the first axis or that of a lone channel. A missing value is NaN in Values.
func ReadLike(ctx context.Context, path string, like *datasets.Examples) (_ *datasets.Examples, err error) {
	r := request{Options: Options{Layout: layoutOf(like), Columns: like.Names}, like: like}
	if r.Layout == rowSeries {
		r.Columns = like.Form.Steps
	}
	if like.Classes > 0 {
		r.LabelColumn = classColumn(like)
	}
	f, err := r.open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, f.Close()) }()
	if !slices.Equal(f.Shape, like.Shape) {
		return nil, fmt.Errorf("%s holds %s, and must hold %s", input.Name(path), f.Describe(), like.Describe())
	}
	if f.Store == nil {
		return f.Examples, nil
	}
	if err := memory.Check(path, ndarray.Product(4, f.Count, f.Size())); err != nil {
		return nil, err
	}
	f.Values = make([]float32, f.Count*f.Size())
	for i := 0; i < f.Count && err == nil; i++ {
		err = f.Store.Read(f.Values[i*f.Size():][:f.Size()], i)
	}
	f.Store = nil
	return f.Examples, err
}

// request is a call of Open or, if like is set, of ReadLike.
type request struct {
	Options
	like *datasets.Examples
}

var errNotArray = errors.New("not a .npy file")

func (r request) open(ctx context.Context, path string) (*File, error) {
	if err := advice.OneOf(layoutOption, r.Layout, Layouts...); err != nil {
		return nil, err
	}
	f, err := input.Read(ctx, path, func(in *input.File) (*File, error) { return r.array(path, in) })
	if errors.Is(err, errNotArray) {
		return r.table(ctx, path)
	}
	if err != nil || r.like != nil {
		return f, err
	}
	if err := cmp.Or(r.CheckNoTable(path), f.checkFinite(ctx, path)); err != nil {
		return nil, cmp.Or(err, f.Close())
	}
	return f, nil
}
