package ssm_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/calendar"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/ssm"
)

func TestFutureInputs(t *testing.T) {
	read := func(rows string, options datasets.TableOptions) *datasets.Table {
		path := filepath.Join(t.TempDir(), "table.csv")
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(rows, " ", "\n")), 0o600); err != nil {
			t.Fatal(err)
		}
		table, err := tables.Read(t.Context(), path, options)
		if err != nil {
			t.Fatal(err)
		}
		return table
	}
	const months, years, steps = "date,y,u 2024-01-01,1,1 2024-02-01,2,2 2024-03-01,3,3", "year,y,u 2021,1,1 2022,2,2 2023,3,3", "step,y,u 0,1,1 1,2,2 2,3,3"
	for _, c := range []struct{ data, future, want string }{
		{months, "date,u 2024-05,8 2024-04,7 2024-03,6", "[7 8 0]"},
		{months, "u 7 8", "[7 8 0]"},
		{months, "u 7 8 9 10", "4 rows"},
		{months, "date,u 2024-05-01,7 2024-06-01,8 2024-07-01,9", "no row for 2024-04"},
		{months, "date,u 2024-04-01,7 2024-04-02,8 2024-05-01,9", "no row for 2024-05"},
		{months, "date,u 2024-04-01,7 2024-05-01,8 2024-05-01,9", "two rows"},
		{years, "year,u 2023,6 2024,7 2025,8 2026,9 2027,10", "[7 8 0]"},
		{years, "year,u 2025,7 2026,8 2027,9", "no row for 2024"},
		{years, "step,u 1,7 2,8 3,9", "[7 8 0]"},
		{steps, "step,u 0,7 1,8 2,9", "[7 8 0]"},
		{steps, "step,u 0,1 1,2 2,3 3,7 4,8", "[7 8 0]"},
	} {
		options := datasets.TableOptions{Columns: []string{"u"}, TimeOptions: datasets.TimeOptions{Calendar: calendar.EachRow}}
		inputs, err := ssm.FutureInputs(read(c.data, datasets.TableOptions{Inputs: []string{"u"}}), read(c.future, options), 3)
		got := fmt.Sprint(inputs.Values)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s after %s: got %s, want %s", c.future, c.data, got, c.want)
		}
	}
}
