package tables

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/mote/mote/datasets"

	"github.com/mote/mote/datasets/internal/datatest"
)

// tableFile returns a file that testdata/tables.py wrote.
func tableFile(name string) string { return filepath.Join("testdata", "tables", name) }

func timesOf(t *datasets.Table) (times []string) {
	for step := 0; step < t.Steps() && t.Index != nil; step++ {
		times = append(times, t.Index.At(step))
	}
	return times
}

func TestParquetAndWorkbooks(t *testing.T) {
	const days, hours = "[2024-03-30 2024-03-31 2024-04-01]", "[2024-01-01T00:00:00 2024-01-01T01:00:00 2024-01-01T02:00:00]"
	const panelDays = "[2024-03-30 2024-03-31 2024-03-30 2024-03-31]"
	for _, c := range []struct {
		name string
		o    datasets.TableOptions
		want string
	}{
		{"indexed.parquet", datasets.TableOptions{}, "[y] [] [1.5 NaN -2.25] " + days},
		{"zoned.parquet", datasets.TableOptions{}, "[y] [] [1.5 NaN -2.25] " + days},
		{"filtered.parquet", datasets.TableOptions{}, "[y] [] [4 6 5] [7 2 9]"},
		{"panel.parquet", datasets.TableOptions{}, "[y] [b a] [1 3 2 4] " + panelDays},
		{"spark.parquet", datasets.TableOptions{}, "[y] [] [1 2 3] " + hours},
		{"report.xlsx", datasets.TableOptions{}, "[sold twice] [] [1234.5678 2469.1356 20 40 30 60] " + days},
		{"report.xlsx", datasets.TableOptions{Columns: []string{"cost"}}, "[cost] [] [7 8 9] []"},
		{"report.xlsx", datasets.TableOptions{FileOptions: datasets.FileOptions{Sheet: "costs"}}, "[cost] [] [7 8 9] []"},
		{"mac.xlsx", datasets.TableOptions{}, "[2] [] [0 10 20] " + hours},
		{"merged.xlsx", datasets.TableOptions{}, "[y] [a b] [2 4 1 3] " + panelDays},
		{"uncomputed.xlsx", datasets.TableOptions{Columns: []string{"a"}}, "[a] [] [1 4 2] []"},
	} {
		t.Run(c.name, func(t *testing.T) {
			table, err := Read(t.Context(), tableFile(c.name), c.o)
			datatest.Must(t, err)
			wantPrinted(t, c.want, table.Columns, table.SeriesNames, table.Values, timesOf(table))
		})
	}
	_, err := Read(t.Context(), tableFile("uncomputed.xlsx"), datasets.TableOptions{})
	datatest.WantError(t, err, `line 3, column "b": "#UNCOMPUTED!"`)
	_, err = Read(t.Context(), tableFile("report.xlsx"), datasets.TableOptions{FileOptions: datasets.FileOptions{Sheet: "x"}})
	datatest.WantError(t, err, `no sheet "x"`, `"Sales"`)
}

func TestParquetTypes(t *testing.T) {
	variables, err := ReadVariableFiles(t.Context(), []string{tableFile("types.parquet"), datatest.Save(t, t.TempDir(), "none", []byte("{}"))}, nil, datasets.FileOptions{})
	datatest.Must(t, err)
	for name, want := range map[string]string{
		"day":    "[1 NaN 2] [1969-12-31 2024-02-29]",
		"stamp":  "[1 2 3] [2024-01-01T00:00:00 2024-01-01T01:00:00 2024-01-01T02:00:00]",
		"utc":    "[1 2 3] [2024-01-01T00:00:00Z 2024-01-01T01:00:00Z 2024-01-01T02:00:00Z]",
		"clock":  "[2 1 NaN] [00:00:01.5 09:30:00]",
		"price":  "[-1.25 NaN 300.1] []",
		"id":     "[3 2 1] [0 18446744073709551614 18446744073709551615]",
		"half":   "[0.5 -2 8] []",
		"single": "[0.25 NaN 1024] []",
		"ok":     "[1 0 NaN] []",
		"word":   "[1 2 NaN] [#a b,c]",
	} {
		wantPrinted(t, name+" "+want, name, variables[name].Values, variables[name].Levels)
	}
}

func TestDamagedFilesAreErrors(t *testing.T) {
	for _, name := range []string{"panel.parquet", "mac.xlsx"} {
		file, err := os.ReadFile(tableFile(name))
		datatest.Must(t, err)
		_, err = parseTable(string(file[:len(file)/2]), datasets.TableOptions{})
		datatest.WantError(t, err, "save it again")
		for i := 4; i < len(file); i += 61 {
			file[i] ^= 0x55
			if table, err := parseTable(string(file), datasets.TableOptions{}); err == nil {
				datatest.Must(t, table.Check())
			}
			file[i] ^= 0x55
		}
	}
}

// feed makes standard input a pipe, and returns its other end.
func feed(t *testing.T) *os.File {
	r, w, err := os.Pipe()
	datatest.Must(t, err)
	before := os.Stdin
	os.Stdin = r
	t.Cleanup(func() { os.Stdin, _, _ = before, r.Close(), w.Close() })
	return w
}

func TestStandardInputIsReadAsAFile(t *testing.T) {
	parquet, err := os.ReadFile(tableFile("indexed.parquet"))
	datatest.Must(t, err)
	for content, want := range map[string]string{
		"sky\nwet\ndry\nwet\n":                                    "[1 0 1] [dry wet]",
		string(datatest.Gzipped([]byte("v\n1\n2\n"))):             "[1 2] []",
		string(parquet):                                           "[1.5 NaN -2.25] []",
		string(datatest.NPY("<i2", "False", "(1,)", []int16{12})): "[12] []",
	} {
		w := feed(t)
		_, err := fmt.Fprint(w, content)
		datatest.Must(t, errors.Join(err, w.Close()))
		table, err := Read(t.Context(), "-", datasets.TableOptions{Words: true})
		datatest.Must(t, err)
		wantPrinted(t, want, table.Values, table.Symbols)
	}
}

func TestWaitingForStandardInputCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	w := feed(t)
	go func() {
		_, _ = w.Write(make([]byte, 1<<20)) // It returns once the reader is at work.
		cancel()
	}()
	if _, err := Read(ctx, "-", datasets.TableOptions{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
