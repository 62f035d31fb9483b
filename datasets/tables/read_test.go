package tables

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/input"

	"github.com/mote/mote/datasets/internal/datatest"
)

func parseTable(text string, o datasets.TableOptions) (*datasets.Table, error) {
	ctx := context.Background()
	return input.Decode(ctx, []byte(text), func(in *input.File) (*datasets.Table, error) { return decodeTable(ctx, in, o) })
}

func wantPrinted(t rapid.TB, want string, got ...any) {
	t.Helper()
	if printed := strings.TrimSpace(fmt.Sprintln(got...)); printed != want {
		t.Errorf("got %s, want %s", printed, want)
	}
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	for text, want := range map[string]string{
		"year,v\n1,1.5\n2,-2\n":                     "[v] [1.5 -2]",
		"\ufeffYear;v\r\n1;1,5\r\n2;−2\r\n":         "[v] [1.5 -2]",
		"\xff\xfev\x00\n\x007\x00":                  "[v] [7]",
		string(datatest.Gzipped([]byte("v\r1\r2"))): "[v] [1 2]",
		" a \t b \n 1 \t \"2\" \n":                  "[a b] [1 2]",
		"My flow data\n a   b \n 1  2\n3\t4\n":      "[a b] [1 2 3 4]",
		"Flow,,\n,,\n# note\nt,v,\n1,2,\n\n,,\n2,3": "[v] [2 3]",
		"Saved,2024\n\nt,v\n1,2\n":                  "[v] [2]",
		"Nile flow\nv\n1\n":                         "[v] [1]",
		"1.5,2\n3,4\n":                              "[1 2] [1.5 2 3 4]",
		"v\n\n1\n\nNA\n#N/A\nnull\n2\n\n\n":         "[v] [NaN 1 NaN NaN NaN NaN 2]",
		"a,b\n1,2\n,\n\n3,\n,\n":                    "[a b] [1 2 NaN NaN 3 NaN]",
		"date,v\n2020-01-01,NA\n2020-01-02,1\n":     "[v] [NaN 1]",
		"2020-01-01,\n2020-01-02,\n2020-01-03,9\n":  "[2] [NaN NaN 9]",
		"12/2/2020,NA\n13/2/2020,9\n":               "[2] [NaN 9]",
		"observation_date,GDP\n2020-01-01,21.5\n":   "[GDP] [21.5]",
		"v,when\n1,Jan 2020\n2,Feb 2020\n":          "[v] [1 2]",
		",0,1\n0,5,6\n":                             "[0 1] [5 6]",
		"v\n1,5\n2,25\n":                            "[v] [1.5 2.25]",
		"v\n1,5\n2\n3\n":                            "[v] [1.5 2 3]",
		"1,5\n2,05\n":                               "[1] [1.5 2.05]",
		"v\n1 234\n2 345\n":                         "[v] [1234 2345]",
		"t;v\n1;1.234\n2;1,5\n":                     "[v] [1234 1.5]",
		"t,v\n1,\"1,234\"\n2,1.5\n":                 "[v] [1234 1.5]",
		"t\tv\n1\t1.234\n":                          "[v] [1.234]",
		"\"a \"\"b\"\"\nc\",d\n1,2\n":               "[a \"b\"\nc d] [1 2]",
	} {
		t.Run(text, func(t *testing.T) {
			table, err := parseTable(text, datasets.TableOptions{})
			datatest.Must(t, err)
			wantPrinted(t, want, table.Columns, table.Values)
		})
	}
}

func TestBadTables(t *testing.T) {
	for text, want := range map[string]string{
		"a,b\n1,2\n\n3,x\n":       `line 4, column "b": "x" is not a number`,
		"v\nabc\n1\n":             `line 2, column "v": "abc"`,
		"v\n1\n#DIV/0!\n":         `line 3`,
		"v\n1\n0x1p2\n":           `line 3`,
		"v\n1\n1e999\n":           `line 3, column "v": "1e999" is infinite`,
		"a,b\n1,2\n3\n":           "line 3: the row has 1 cells",
		"a,b\n1,2\n3\n4\n5\n":     "line 3: the row has 1 cells",
		"a,b\n1,2,3\n":            "line 2: the row has 3 cells",
		"1,5\n2,6\n":              `line 1: "1,5" could be one number or several`,
		"t;v\n1;2\n2;1.234\n":     `line 3: "1.234" could be 1.234 or 1234`,
		"t,v\n1,\"1,234\"\n":      `line 2: "1,234" could be 1234 or 1.234`,
		"t;v\n1;1,5\n2;1.5\n":     "use one mark",
		"t,v\n1,2\nTotal,2\n":     `line 3: the row "Total" is a summary`,
		"2020Q1,1O\n2020Q2,11\n":  `line 1, column "2": "1O"`,
		"y,state\n1,wet\n":        `2 columns of values ("y", "state"), and "wet"`,
		"a,b\n":                   "no rows",
		"\x89PNG\x00\x00 picture": "not text, Parquet",
	} {
		_, err := parseTable(text, datasets.TableOptions{})
		datatest.WantError(t, err, want)
	}
	_, err := parseTable("a,b\n1,2\n", datasets.TableOptions{Columns: []string{"c"}})
	datatest.WantError(t, err, `no column "c"`, `"a", "b"`)
}

func TestInterleavedSeries(t *testing.T) {
	table, err := parseTable("id,day,u,y\nb,mo,1,10\na,mo,2,20\n\nb,tu,3,30\n", datasets.TableOptions{Series: "ID", Inputs: []string{"U"}})
	datatest.Must(t, err)
	wantPrinted(t, "[b a] {[10 30 20] [0 2 3] 1} [1 3 2] day tu 5",
		table.SeriesNames, table.Series, table.Inputs.Values, table.IndexName, table.Index.At(1), table.Line(0, 1))
}

func TestSymbols(t *testing.T) {
	for text, want := range map[string]string{
		"seen\nwet\ndry\n\nwet\n":     "[dry wet] [1 0 NaN 1]",
		"wet\ndry\nwet\n":             "[dry wet] [1 0 1]",
		"sky\nlight rain\nno rain\n":  "[light rain no rain] [0 1]",
		"day,seen\n1,wet\n2,NA\n":     "[wet] [0 NaN]",
		"v\n10\n1.0\n2\n1\n":          "[1 2 10] [2 0 1 0]",
		"seen\nwet\n\ndry\n1\nwet\n":  "[1 dry wet] [2 NaN 1 0 2]",
		"seen\nvery wet\ndry\n1\n2\n": "[1 2 dry very wet] [3 2 0 1]",
	} {
		table, err := parseTable(text, datasets.TableOptions{Text: true})
		datatest.Must(t, err)
		wantPrinted(t, want, table.Symbols, table.Values)
	}
}

func TestDoubtfulHeaders(t *testing.T) {
	for _, c := range []struct {
		text            string
		o               datasets.TableOptions
		steps, warnings int
	}{
		{"G\nA\nC\n", datasets.TableOptions{Text: true, FileOptions: datasets.FileOptions{Header: "no"}}, 3, 0},
		{"G\nA\nC\n", datasets.TableOptions{Text: true, Known: []string{"A", "C", "G"}}, 3, 0},
		{"G\nA\nC\n", datasets.TableOptions{Text: true, Columns: []string{"G"}}, 2, 0},
		{"base\na\nc\n", datasets.TableOptions{Text: true}, 2, 0},
		{"snow\nsun\nrain\n", datasets.TableOptions{Text: true}, 2, 1},
		{"weather\n" + strings.Repeat("sun\nrain\n", 4), datasets.TableOptions{Text: true}, 8, 0},
		{"state\nsun\nSun\n", datasets.TableOptions{Text: true}, 2, 1},
		{"state\nEU\nNA\nAS\n", datasets.TableOptions{Text: true}, 3, 1},
		{"Sky\nsun\nrain\n", datasets.TableOptions{Text: true}, 2, 0},
		{"step,y\n0,n\n", datasets.TableOptions{Text: true, Known: []string{"y", "n"}}, 1, 0},
		{"2020-01-01,G\n2020-01-02,A\n", datasets.TableOptions{Text: true}, 2, 0},
		{"12kg\n1160\n", datasets.TableOptions{}, 1, 1},
		{"y1\n1160\n", datasets.TableOptions{}, 1, 0},
	} {
		table, err := parseTable(c.text, c.o)
		datatest.Must(t, err)
		wantPrinted(t, fmt.Sprint(c.text, " ", c.steps, c.warnings), c.text, table.Steps(), len(table.Warnings))
	}
}

func TestArraySymbolsArePaddedWithMinusOne(t *testing.T) {
	table, err := parseTable(string(datatest.NPY("<i4", "False", "(2, 3)", []int32{0, -1, 1, 1, -1, -1})), datasets.TableOptions{Text: true})
	datatest.Must(t, err)
	wantPrinted(t, "[0 1] {[0 NaN 1 1] [0 3 4] 1}", table.Symbols, table.Series)
}

func TestArrayTables(t *testing.T) {
	nan := math.NaN()
	for want, file := range map[string][]byte{
		"{[1 0] [0 2] 1} 2":           datatest.NPY("|b1", "False", "(2,)", []bool{true, false}),
		"{[1 3 2 4] [0 2 4] 1} 2":     datatest.NPY(">i2", "True", "(2, 2)", []int16{1, 2, 3, 4}),
		"{[NaN 1] [0 2 2] 1} 3":       datatest.NPY("<f8", "False", "(2, 3)", []float64{nan, 1, nan, nan, nan, nan}),
		"{[1 2 3 NaN] [0 2] 2} 3":     datatest.NPY("<f8", "False", "(1, 3, 2)", []float64{1, 2, 3, nan, nan, nan}),
		"{[1 -2] [0 2] 1} 2":          datatest.NPY("<f2", "False", "(2, 1)", []uint16{0x3c00, 0xc000}),
		"series 0, step 1 (counting ": datatest.NPY("<f8", "False", "(2,)", []float64{1, math.Inf(1)}),
	} {
		if table, err := parseTable(string(file), datasets.TableOptions{}); err != nil {
			datatest.WantError(t, err, want)
		} else {
			wantPrinted(t, want, table.Series, table.Padded)
		}
	}
}

func FuzzTable(f *testing.F) {
	for _, seed := range []string{"t,v\n1,2\n", "Title\n\ns;v\r\n\"a\nb\";1,5\r\n", "1 2\n# c\n3 NA", "v\n\na\n"} {
		f.Add(seed, false, "")
		f.Add(seed, true, "s")
	}
	f.Fuzz(func(t *testing.T, text string, symbols bool, series string) {
		table, err := parseTable(text, datasets.TableOptions{Text: symbols, Series: series})
		if err != nil {
			return
		}
		datatest.Must(t, table.Check())
		datatest.Must(t, datasets.WriteResults("", new(strings.Builder), table.Layout(), datasets.Result{Columns: table.Columns, Shape: []int{table.Dim}, Values: table.Values}))
	})
}

func BenchmarkTable(b *testing.B) {
	text := []byte("id,t,y\n")
	for i := range 1_000_000 {
		text = fmt.Appendf(text, "s%d,%d,%.6f\n", i/1000, i%1000, math.Sin(float64(i)))
	}
	path := datatest.Save(b, b.TempDir(), "a.csv", text)
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		_, err := Read(b.Context(), path, datasets.TableOptions{Series: "id"})
		datatest.Must(b, err)
	}
}
