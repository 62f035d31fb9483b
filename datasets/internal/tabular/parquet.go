package tabular

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/mote/mote/internal/memory"
)

const parquetMagic = "PAR1"

// parquetColumn is a column at the top of a file's schema.
type parquetColumn struct {
	name   string
	leaf   int // its place among a row group's chunks
	format formatter
}

// nested is the cell of a column of lists, maps or structs, which no command can use.
const nested = "[nested]"

// parquetFile gives a Parquet file's rows as the text that a CSV file would hold, so that one set of rules reads both.
type parquetFile struct {
	*parquet.File
	columns []parquetColumn
}

func openParquet(content string) (f *File, err error) {
	defer recoverCorrupt(&err)
	var p parquetFile
	p.File, err = parquet.OpenFile(strings.NewReader(content), int64(len(content)),
		parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, corrupt(err)
	}
	if err := p.checkSize(); err != nil {
		return nil, err
	}
	if err := p.findColumns(); err != nil {
		return nil, err
	}
	f = &File{Header: true}
	for _, c := range p.columns {
		f.Names = append(f.Names, c.name)
	}
	line := 1
	for _, group := range p.RowGroups() {
		if group.NumRows() > 0 {
			f.parts = append(f.parts, part{int(group.NumRows()), p.rows(group, line)})
			line += int(group.NumRows())
		}
	}
	return f, nil
}

// checkSize refuses a file whose rows, or one of whose chunks, could never fit in memory.
func (p *parquetFile) checkSize() error {
	const bytesPerRow = 8
	var rows, largest float64
	for _, group := range p.Metadata().RowGroups {
		rows += float64(max(group.NumRows, 0))
		for _, chunk := range group.Columns {
			largest = max(largest, float64(chunk.MetaData.TotalUncompressedSize))
		}
	}
	return memory.Check("the table", int64(min(max(bytesPerRow*rows, largest), 1<<62)))
}

// pandasMetadata is what pandas adds to a file.
type pandasMetadata struct {
	IndexColumns []any `json:"index_columns"` // names, or objects for ranges, which take no column
	Columns      []struct {
		FieldName string `json:"field_name"`
		Metadata  struct{ Timezone string }
	}
}

// zone returns the time zone of a column. Its days and months are regular only there.
func (m pandasMetadata) zone(name string) *time.Location {
	for _, c := range m.Columns {
		if c.FieldName != name {
			continue
		}
		if zone, err := time.LoadLocation(c.Metadata.Timezone); err == nil {
			return zone
		}
		if fixed, err := time.Parse("-07:00", c.Metadata.Timezone); err == nil {
			return fixed.Location()
		}
	}
	return time.UTC
}

// findColumns puts pandas' index first, and leaves it unnamed if it was, as its CSV files do.
func (p *parquetFile) findColumns() error {
	var pandas pandasMetadata
	if text, ok := p.Lookup("pandas"); ok {
		_ = json.Unmarshal([]byte(text), &pandas) // The columns can be read without it.
	}
	var indices, others []parquetColumn
	for _, column := range p.Root().Columns() {
		c := parquetColumn{name: strings.TrimSpace(column.Name()), leaf: column.Index()}
		if column.Leaf() && !column.Repeated() {
			var err error
			if c.format, err = p.formatterOf(column, pandas.zone(column.Name())); err != nil {
				return corrupt(err)
			}
		}
		if strings.HasPrefix(c.name, "__index_level_") {
			c.name = ""
		}
		if slices.Contains(pandas.IndexColumns, any(column.Name())) {
			indices = append(indices, c)
		} else {
			others = append(others, c)
		}
	}
	p.columns = slices.Concat(indices, others)
	if len(p.columns) == 0 {
		return ErrNoRows
	}
	return nil
}

// rows returns the reader of a row group, whose first row has that number.
func (p *parquetFile) rows(group parquet.RowGroup, first int) func([]int, func(int, []string) error) error {
	return func(columns []int, visit func(int, []string) error) (err error) {
		defer recoverCorrupt(&err)
		cells, readers := make([]string, len(p.columns)), make([]*valueReader, len(columns))
		for i, column := range columns {
			if c := p.columns[column]; c.format == nil {
				cells[column] = nested
			} else {
				readers[i] = newValueReader(group.ColumnChunks()[c.leaf])
				defer func() { _ = readers[i].Close() }()
			}
		}
		// A dictionary can repeat one long text on every row, so the size is known only now.
		budget := float64(memory.Limit()) * float64(group.NumRows()) / float64(max(p.NumRows(), group.NumRows()))
		for row := range int(group.NumRows()) {
			for i, column := range columns {
				if readers[i] == nil {
					continue
				}
				value, err := readers[i].next()
				if err != nil {
					return corrupt(err)
				}
				cells[column] = ""
				if !value.IsNull() {
					cells[column] = p.columns[column].format(value)
				}
				budget -= float64(len(cells[column]))
			}
			if budget < 0 {
				return errors.New("the table unpacks to more than this machine's memory; use fewer rows or columns")
			}
			if err := visit(first+row, cells); err != nil {
				return err
			}
		}
		return nil
	}
}

// valueReader reads the values of a column's chunk in turn. Each is valid until the next.
type valueReader struct {
	parquet.ColumnChunkValueReader
	batch []parquet.Value
	room  [256]parquet.Value
}

func newValueReader(chunk parquet.ColumnChunk) *valueReader {
	return &valueReader{ColumnChunkValueReader: parquet.NewColumnChunkValueReader(chunk)}
}

func (r *valueReader) next() (value parquet.Value, err error) {
	if len(r.batch) == 0 {
		n, err := r.ReadValues(r.room[:])
		if n == 0 {
			return value, cmp.Or(err, io.ErrNoProgress)
		}
		r.batch = r.room[:n]
	}
	value, r.batch = r.batch[0], r.batch[1:]
	return value, nil
}

func corrupt(cause any) error {
	firstLine, _, _ := strings.Cut(fmt.Sprint(cause), "\n")
	return fmt.Errorf("the file is corrupt or cut short (%.200s); download or save it again", firstLine)
}

// recoverCorrupt turns a panic into an error. Both libraries trust some of a file's own numbers.
func recoverCorrupt(err *error) {
	if cause := recover(); cause != nil {
		*err = corrupt(cause)
	}
}
