package tabular

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mote/mote/datasets"
	_ "github.com/mote/mote/internal/seeded"
)

func TestPartsJoinAsTheFileWasWritten(t *testing.T) {
	defer func(size int) { partBytes = size }(partBytes)
	rapid.Check(t, func(t *rapid.T) {
		partBytes = rapid.IntRange(1, 99).Draw(t, "part")
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.Comma, w.UseCRLF = rapid.SampledFrom([]rune(separators)).Draw(t, "separator"), rapid.Bool().Draw(t, "crlf")
		_ = w.Write([]string{"name", "y"})
		var want []string
		for range rapid.IntRange(1, 20).Draw(t, "rows") {
			name, y := rapid.StringMatching("[s#][a,;\"\n ]{0,3}z").Filter(func(s string) bool { return !strings.HasPrefix(s, "#,") }).Draw(t, "name"), rapid.Float64Range(-1, 1).Draw(t, "y")/3
			w.Flush()
			text.WriteString(rapid.SampledFrom([]string{"", "", "\n", "# note\n"}).Draw(t, "between"))
			want = append(want, fmt.Sprint(1+strings.Count(text.String(), "\n"), name, name, y))
			_ = w.Write([]string{name, fmt.Sprintf("%.17e", y)})
		}
		w.Flush()
		f, err := Open(t.Context(), text.String(), Options{FileOptions: datasets.FileOptions{Totals: "keep"}})
		if err != nil {
			t.Fatal(err)
		}
		c, err := f.Read(t.Context(), Request{Numbers: [][]int{{1}}, Labels: []int{0}, Texts: []int{0}})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for row, line := range c.Lines {
			got = append(got, fmt.Sprint(line, c.Labels[0].Distinct[c.Labels[0].Codes[row]], c.Texts[0].At(row), c.Numbers[0][row]))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q gives %q, want %q", text.String(), got, want)
		}
	})
}

func TestStrayQuotesSwallowNoRows(t *testing.T) {
	f, err := Open(t.Context(), "name,y\n\"Big\" one,1\n \"a,b\" , \"2\" \r\n5\" nail,3\n\"open,4\nlast,5", Options{})
	if err != nil {
		t.Fatal(err)
	}
	const want = `[["\"Big\" one" "1"] ["a,b" "2"] ["5\" nail" "3"] ["\"open" "4"] ["last" "5"]]`
	if got := fmt.Sprintf("%q", f.top); got != want {
		t.Errorf("got %s", got)
	}
}
