package tables

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/input"
	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/utf"
)

// ErrScattered is wrapped by the error of [ReadParts] for a series that comes again in a later part.
var ErrScattered = errors.New("the rows are not grouped by series")

// PartBytes is about how much text suits a part: enough for thousands of series.
const PartBytes = 16 << 20

// ReadParts is [Read] in bounded memory. It gives visit whole series, about that many bytes of text at a time. A table comes in
// one part if it is small, is not text, or has rows that plainly are not grouped by series. The names of series may be kept.
func ReadParts(ctx context.Context, path string, o datasets.TableOptions, bytes int, visit func(*datasets.Table) error) error {
	var refusal error // of visit, which is no fault of the file
	seen := map[string]bool{}
	pass := func(t *datasets.Table, err error) error {
		if err != nil {
			return err
		}
		for i, name := range t.SeriesNames {
			if seen[name] {
				return fmt.Errorf("line %d: the series %.40q comes again, so %w", t.Line(i, 0), name, ErrScattered)
			}
			t.SeriesNames[i] = strings.Clone(name) // The part's text can then be freed.
			seen[t.SeriesNames[i]] = true
		}
		refusal = visit(t)
		return refusal
	}
	_, err := input.Read(ctx, path, func(in *input.File) (any, error) {
		if in.StartsWith(ndarray.NPYMagic) {
			return nil, pass(arrayTable(in, o))
		}
		return nil, readParts(ctx, utf.Reader(in), o, bytes, pass)
	})
	if refusal != nil {
		return refusal
	}
	return err
}

func readParts(ctx context.Context, r io.Reader, o datasets.TableOptions, bytes int, pass func(*datasets.Table, error) error) error {
	var header, rest string
	for skipped := 0; ; {
		more := max(bytes, len(rest)) // Text that cannot be cut doubles.
		if err := memory.Check("the table", 2*int64(len(rest)+more)); err != nil {
			return err
		}
		var block strings.Builder
		block.Grow(len(rest) + more)
		block.WriteString(rest)
		n, err := io.Copy(&block, io.LimitReader(r, int64(more)))
		if rest = block.String(); err != nil {
			return err
		} else if n < int64(more) {
			return pass(rowTable(ctx, rest, skipped, o))
		}
		if header == "" {
			header, o = headerOf(ctx, rest, o)
		}
		if cut := lastSeries(ctx, header, rest, o); cut > 0 {
			if err := pass(rowTable(ctx, rest[:cut], skipped, o)); err != nil {
				return err
			}
			skipped += strings.Count(rest[len(header):cut], "\n")
			rest = header + rest[cut:]
		}
	}
}

// headerOf returns the text above the first row, and options that give every part the roles that these rows have.
// It returns "" unless the text has a header and a column of series.
func headerOf(ctx context.Context, text string, o datasets.TableOptions) (string, datasets.TableOptions) {
	if strings.Contains(text[:min(len(text), 4096)], "\x00") {
		return "", o
	}
	f, r, err := openRows(ctx, wholeLines(text), 0, o)
	if err != nil || !f.Header || r.series == nil {
		return "", o
	}
	for row := range f.Rows() {
		o.Series, o.Columns, o.Header = f.Names[r.series[0]], namesAt(f, r.values), "yes"
		return text[:lineOffset(text, row.Line)], o
	}
	return "", o
}

// lastSeries returns where the last series of a text begins, or 0 if it cannot be cut there.
func lastSeries(ctx context.Context, header, text string, o datasets.TableOptions) int {
	body := wholeLines(text)[len(header):]
	for size := 1 << 16; header != ""; size *= 4 {
		from := len(wholeLines(body[:max(len(body)-size, 0)]))
		tail := header + body[from:]
		f, r, err := openRows(ctx, tail, 0, o)
		if err != nil {
			return 0
		}
		last, line, rows, seen := "", 0, 0, map[string]bool{}
		for row, err := range f.Rows() {
			if err != nil || r.series[0] >= len(row.Cells) {
				return 0
			}
			name := row.Cells[r.series[0]]
			if rows++; name != last && seen[name] {
				return 0
			} else if name != last {
				last, line, seen[name] = name, row.Line, true
			}
		}
		cut := from + lineOffset(tail, line)
		if len(seen) > 1 && rows >= 2*len(seen) && strings.Count(text[:cut], `"`)%2 == 0 {
			return cut
		} else if from == 0 || len(seen) > 2 {
			break
		}
	}
	return 0
}

func wholeLines(text string) string { return text[:strings.LastIndexByte(text, '\n')+1] }

// lineOffset returns where a line begins. They count from 1.
func lineOffset(text string, line int) (offset int) {
	for ; line > 1; line-- {
		offset += strings.IndexByte(text[offset:], '\n') + 1
	}
	return offset
}
