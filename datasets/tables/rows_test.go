package tables

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mote/mote/datasets"

	"github.com/mote/mote/datasets/internal/datatest"
)

// yBothWays returns the column y as a series and as a variable, which must agree.
func yBothWays(t *testing.T, text string, o datasets.FileOptions) ([]float64, error) {
	t.Helper()
	table, err := parseTable(text, datasets.TableOptions{Columns: []string{"y"}, FileOptions: o, TimeOptions: datasets.TimeOptions{Calendar: "none"}})
	variables, other := ReadVariableFiles(t.Context(), []string{datatest.Save(t, t.TempDir(), "d", []byte(text))}, []string{"y"}, o)
	if err != nil || other != nil {
		if err == nil || other == nil || !strings.HasSuffix(other.Error(), err.Error()) {
			t.Errorf("%q gives %v as a series, and %v as variables", text, err, other)
		}
		return nil, err
	}
	wantPrinted(t, fmt.Sprint(table.Values), variables["y"].Values)
	return table.Values, nil
}

func TestRowsThatStartWithHash(t *testing.T) {
	for text, want := range map[string]string{
		"ticket,y\n#7,4\nB2,5\n#8,6\n":                         "[4 5 6]",
		"colour,y\n#ff0000,4\n#00ff00,5\n":                     "[4 5]",
		"rank,y\n# 1,4\nnone,5\n":                              "[4 5]",
		"#id,y\n#1,4\n#2,5\n":                                  "[4 5]",
		"# of birds,y\n3,4\n1,5\n":                             "[4 5]",
		"# t y\n0.5 4\n1.5 5\n":                                "[4 5]",
		"#source,NOAA\nsite,y\na,4\n# moved, and \"b\nb,5\n":   "[4 5]",
		"# id = 1\nx,y\n# Step = 1\n# 1, 2\n1.5,4\n# \n#end\n": "[4]",
		"date,y\n2024-01-01,4\n#2024-01-02,9\n2024-01-02,5\n":  "[4 5]",
		"y\n4\n#checked\n5\n":                                  "[4 5]",
	} {
		y, err := yBothWays(t, text, datasets.FileOptions{})
		wantPrinted(t, text+" "+want+" <nil>", text, y, err)
	}
	_, err := yBothWays(t, "order,y\n1,4\n#2,5\n3,6\n", datasets.FileOptions{})
	datatest.WantError(t, err, `line 3: "#2" could be data or a comment`)
	_, err = yBothWays(t, "order,y\nA,4\n#2,5O\n", datasets.FileOptions{})
	datatest.WantError(t, err, `line 3, column "y"`)
}

func TestSummaryRows(t *testing.T) {
	for text, want := range map[string]string{
		"shop,y\na,2\nb,3\nc,4\nTOTAL:,9\n":                               "line 5 [2 3 4]",
		"shop,y\nAll shops,9\na,2\nb,3\nc,4\n":                            "line 2 [2 3 4]",
		"shop,y\na,2\nb,3\nN total,5\nc,4\nd,4\nS total,8\nSum,13\n":      "line 4 [2 3 4 4]",
		"shop,y\na,20\nb,31\nc,47\nSumme,98\nMittelwert,32.7\n":           "line 5 [20 31 47]",
		"date,y\n2024-05-01,5\n2024-05-02,6\n2024-05-03,8\n,19\n":         "line 5 [5 6 8]",
		"date,y\n2024-05-01,5\n2024-05-02,6\n2024-05-03,8\n\n,6.33\n":     "line 6 [5 6 8]",
		"g,day,y\na,1,50\na,2,70\na,,120\nb,1,60\nb,2,90\nb,,150\n":       "line 4 [50 70 60 90]",
		"year,y\n2001,5\nTotal,77\n2002,6\n":                              "line 3 [5 6]",
		"land,y\nA,101\nB,202\nC,303\nD,404\nE,505\nWorld,1515\n":         "line 7 [101 202 303 404 505]",
		"y\n101\n202\n303\n404\n505\n1515\n":                              "line 7 [101 202 303 404 505]",
		"firm,y\nBP,3\nEni,4\nShell,5\nTotal,6\n":                         "[3 4 5 6]",
		"mark,y\ngood,5\npoor,1\naverage,3\naverage,4\naverage,2\n":       "[5 1 3 4 2]",
		"g,y\na,0\nb,1\na,0\n,1\nb,1\n":                                   "[0 1 0 1 1]",
		"g,y\na,16\nb,16\nc,32\nd,64\ne,128\nf,256\n":                     "[16 16 32 64 128 256]",
		"date,y\n2024-05-01,5\n2024-05-02,6\n2024-05-03,11\n":             "[5 6 11]",
		"date,y\n2024-05-01,5\n2024-05-02,6\n,\nSource: the town hall,\n": "[5 6]",
		"date,y\n2024-05-01,5\ndate,y\n2024-05-02,6\n":                    "[5 6]",
	} {
		y, err := yBothWays(t, text, datasets.FileOptions{})
		if !errors.Is(err, ErrTotals) {
			wantPrinted(t, text+" "+want+" <nil>", text, y, err)
			continue
		}
		line, _, _ := strings.Cut(err.Error(), ":")
		y, err = yBothWays(t, text, datasets.FileOptions{Totals: "skip"})
		wantPrinted(t, text+" "+want+" <nil>", text, line, y, err)
	}
	y, err := yBothWays(t, "shop,y\na,2\nb,3\nTotal,5\n", datasets.FileOptions{Totals: "keep"})
	wantPrinted(t, "[2 3 5] <nil>", y, err)

	table, err := parseTable("series,t,y\na,1,2\nb,1,3\nTotal,1,5\na,2,4\nb,2,4\nTotal,2,8\n", datasets.TableOptions{})
	datatest.Must(t, err)
	wantPrinted(t, "[a b Total]", table.SeriesNames)
	_, err = parseTable("sky,hours\nsun,7\nrain,5\nsun,9\nTotal,21\n", datasets.TableOptions{Columns: []string{"sky"}, Text: true})
	datatest.WantError(t, err, `line 5: the row "Total"`)
}

func TestLabelsLikeTotalsRaiseNoAlarm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, random := "mark,y\n", rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		for range 150 {
			text += fmt.Sprintf("%s,%d\n", []string{"good", "good", "poor", "average", "Total", ""}[random.IntN(6)], random.IntN(7)-1)
		}
		_, err := parseTable(text, datasets.TableOptions{Columns: []string{"y"}})
		datatest.Must(t, err)
	})
}

func TestNumericHeaders(t *testing.T) {
	for text, want := range map[string]string{
		"0\n20.5\n21.5\n":                      "ambiguous",
		"0\n200\n210\n":                        "ambiguous",
		"0,1\n20.5,7.5\n21.5,8.5\n":            "ambiguous",
		"2019,2020\n20.5,7.5\n21.5,8.5\n":      "ambiguous",
		"1O20\n1160\n":                         "ambiguous",
		"5.5,O.5\n6.5,0.6\n":                   "ambiguous",
		"My readings\n1,5\n2,7\n":              "ambiguous",
		"0,1,2,3\n4.5,5.5,6.5,7.5\n":           "[0 1 2 3] 1",
		"date,0\n2024-01-01,5\n2024-01-02,6\n": "[0] 2",
		"0\n2\n1\n":                            "[1] 3",
		"0\n0.4\n0\n":                          "[1] 3",
		"0.0\n20.5\n":                          "[1] 2",
	} {
		if table, err := parseTable(text, datasets.TableOptions{}); errors.Is(err, ErrHeader) {
			wantPrinted(t, text+" "+want, text, "ambiguous")
		} else {
			datatest.Must(t, err)
			wantPrinted(t, text+" "+want, text, table.Columns, table.Steps())
		}
	}
	for want, o := range map[string]datasets.TableOptions{
		"[0] [20.5 21.5]":   {FileOptions: datasets.FileOptions{Header: "yes"}},
		"[1] [0 20.5 21.5]": {FileOptions: datasets.FileOptions{Header: "no"}},
		"[0] [20.5 21.5] ":  {Columns: []string{"0"}},
	} {
		table, err := parseTable("0\n20.5\n21.5\n", o)
		datatest.Must(t, err)
		wantPrinted(t, strings.TrimSpace(want), table.Columns, table.Values)
	}
}

func TestCountersAreNotModelled(t *testing.T) {
	const short, gappy = "\n1,5.5\n2,7.5\n3,6.5\n", "\n9,5.5\n4,7.5\n30,6.5\n"
	long := "\n"
	for i := range 12 {
		long += fmt.Sprintf("%d,%d\n", i+1, i*i)
	}
	for text, want := range map[string]string{
		"rownames,v" + gappy:                       "[v] 3",
		"Unnamed: 0,v" + gappy:                     "[v] 3",
		"id,v" + gappy:                             "[v] 3",
		"order_id,v" + gappy:                       "[v] 3",
		"X,v" + short:                              "[v] 3",
		"Nr.,v" + short:                            "[v] 3",
		"lap,v" + long:                             "[v] 12",
		"\"v\"\n\"1\",5.5\n\"2\",7.5\n":            "[v] 2",
		"rownames,time\nFiat,5.5\nAudi,7.5\n":      "[time] 2",
		"a,,b\n1.5,,2.5\n":                         "[a b] 1",
		"id,time" + short:                          "[time] 3",
		"time\n5.5\n\n4.5\n":                       "[time] 3",
		"rownames,n\n1,1\n2,2\n3,3\n":              "[n] 3",
		"X,v" + gappy:                              "[X v] 3",
		"x,v" + short:                              "[x v] 3",
		"n\n1\n2\n3\n":                             "[n] 3",
		"date,t\n2024-01-01,5.5\n2024-01-02,7.5\n": "[t] 2",
		"date,t,rain\n2024-01-01,5.5,0\n":          "[t rain] 1",
		"unique_id,ds,y,price\na,1,5,2\nb,1,6,2\n": "[y] 2",
	} {
		table, err := parseTable(text, datasets.TableOptions{})
		datatest.Must(t, err)
		wantPrinted(t, text+" "+want, text, table.Columns, table.Steps())
	}
	_, err := parseTable("id,v\n1,5.5\n1,7.5\n2,6.5\n", datasets.TableOptions{})
	datatest.WantError(t, err, `column "id" holds ids`)
	table, err := parseTable("lap,v"+long, datasets.TableOptions{Dim: 2})
	datatest.Must(t, err)
	wantPrinted(t, "[lap v]", table.Columns)
}

func TestSymbolsStayDistinct(t *testing.T) {
	for _, c := range []struct {
		text  string
		known []string
		want  string
	}{
		{"v\n007\n7\n7.0\n", nil, "[007 7] [0 1 1]"},
		{"v\n90071992547409931\n90071992547409930\n", nil, "[90071992547409930 90071992547409931] [1 0]"},
		{"zone\nNA\nSA\n\nNA\n", []string{"NA", "SA"}, "[NA SA] [0 1 NaN 0]"},
		{"NA\nSA\n", []string{"NA", "SA"}, "[NA SA] [0 1]"},
		{"topic\n#go\nc\n# a note\n#go\n", nil, "[#go c] [0 1 0]"},
		{"#go\nc\n#go\n", nil, "[#go c] [0 1 0]"},
		{"#exported\nsky\nwet\ndry\n", nil, "[dry wet] [1 0]"},
		{"3+\n1\n3+\n", nil, "[1 3+] [1 0 1]"},
		{"0\nwet\ndry\n", nil, "[dry wet] [1 0]"},
		{"Weather log\nSky\nwet\ndry\nwet\n", nil, "[dry wet] [1 0 1]"},
		{"Weather log\nby the pier\n\nsky\nwet\nvery dry\n", nil, "[very dry wet] [1 0]"},
		{"sep=,\nsky\nwet\ndry\n", nil, "[dry wet] [1 0]"},
		{"v\ncaf\u00e9\ncafe\u0301\n", nil, "[café] [0 0]"},
		{"hail\n" + strings.Repeat("sun\n", 300) + "hail\n", nil, "[hail sun] [0 " + strings.Repeat("1 ", 300) + "0]"},
	} {
		table, err := parseTable(c.text, datasets.TableOptions{Text: true, Known: c.known})
		datatest.Must(t, err)
		wantPrinted(t, c.want, table.Symbols, table.Values)
	}
	table, err := parseTable("series,y\n007,1\n7,2\nNA,3\n", datasets.TableOptions{})
	datatest.Must(t, err)
	wantPrinted(t, "[007 7 NA]", table.SeriesNames)
}

func TestWrittenLabelsReadBack(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.csv")
	label := rapid.StringMatching(`[-+=@'#",;|a]{1,3}`)
	rapid.Check(t, func(t *rapid.T) {
		symbols := slices.Sorted(slices.Values(rapid.SliceOfNDistinct(label, 2, 2, rapid.ID).Draw(t, "symbols")))
		names := rapid.SliceOfNDistinct(label, 2, 2, rapid.ID).Draw(t, "names")
		values := []float64{0, 1, math.NaN(), 1}
		datatest.Must(t, datasets.WriteResults(path, nil, datasets.Layout{Offsets: []int{0, 3, 4}, SeriesNames: names}, datasets.Result{Columns: []string{"y"}, Values: values, Labels: symbols}))
		table, err := Read(t.Context(), path, datasets.TableOptions{Text: true})
		datatest.Must(t, err)
		wantPrinted(t, fmt.Sprint(names, symbols, values), table.SeriesNames, table.Symbols, table.Values)
	})
}

func TestArraysOfTwoAxes(t *testing.T) {
	file := string(datatest.NPY("<f8", "False", "(6, 2)", make([]float64, 12)))
	if _, err := parseTable(file, datasets.TableOptions{}); !errors.Is(err, ErrAxes) {
		t.Errorf("got %v, want ErrAxes", err)
	}
	for want, options := range map[string][]datasets.TableOptions{
		"1 6 2":  {{Rows: "time"}, {Dim: 2}, {Columns: []string{"a", "b"}, Loose: true}},
		"6 12 1": {{Rows: "series"}, {Dim: 1}, {Text: true}},
	} {
		for _, o := range options {
			table, err := parseTable(file, o)
			datatest.Must(t, err)
			wantPrinted(t, want, table.Count(), table.Steps(), table.Dim)
		}
	}
	table, err := parseTable(string(datatest.NPY("<f8", "False", "(2,)", []float64{1, math.NaN()})), datasets.TableOptions{})
	datatest.Must(t, err)
	wantPrinted(t, "[1 NaN]", table.Values)
}

func TestLooseColumns(t *testing.T) {
	table, err := parseTable("1.5,2.5\n", datasets.TableOptions{Columns: []string{"a", "b"}, Loose: true})
	datatest.Must(t, err)
	wantPrinted(t, "[1.5 2.5]", table.Values)
	table, err = parseTable("u,v\n1.5,2.5\n", datasets.TableOptions{Columns: []string{"y"}, Inputs: []string{"u"}, Loose: true})
	datatest.Must(t, err)
	wantPrinted(t, "[2.5] [1.5]", table.Values, table.Inputs.Values)
}
