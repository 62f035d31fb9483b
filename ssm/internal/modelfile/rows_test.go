package modelfile

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mote/mote/internal/config"
	_ "github.com/mote/mote/internal/seeded"
)

type sample struct {
	Names  []string    `json:"names"`
	Vector []float64   `json:"vector"`
	Matrix [][]float64 `json:"matrix"`
	Flags  []bool      `json:"flags"`
}

func TestLiftingRowsChangesNoResultOrError(t *testing.T) {
	word := rapid.OneOf(
		rapid.Map(rapid.Float64(), func(x float64) string { return fmt.Sprint(x) }),
		rapid.SampledFrom([]string{"0", "-0.5", "1E+2", "0e1", "7"}),
		rapid.SampledFrom([]string{"", "01", "1.", ".5", "+1", "1e999", "0x1p1", "1_0", "-Inf", "null", `"[3]"`, `"\"[4"`, "[2]", "1 2", "]", "{}"}))
	row := rapid.Map(rapid.SliceOfN(word, 0, 2), func(words []string) string { return "[ " + strings.Join(words, " ,\n") + "]" })
	rapid.Check(t, func(t *rapid.T) {
		for _, format := range []string{`{"names": %s, "_": %s}`, `{"_": %s, "vector": %s}`, `{"matrix": [%s, %s]}`} {
			text := fmt.Appendf(nil, format, row.Draw(t, "first"), row.Draw(t, "second"))
			var got, want sample
			gotErr, wantErr := parseRows(text).Parse(&got), config.Parse(text, &want, nil)
			if fmt.Sprint(gotErr) != fmt.Sprint(wantErr) || wantErr == nil && fmt.Sprint(got) != fmt.Sprint(want) {
				t.Fatalf("%s: got %v and %v, want %v and %v", text, got, gotErr, want, wantErr)
			}
		}
	})
}

func TestFormatPutsARowOnEachLine(t *testing.T) {
	got, err := Format(sample{[]string{"[1,2]"}, []float64{-1, 1e-30}, [][]float64{{1, 2}, {}}, []bool{true, false}})
	want := "{\n  \"names\": [\n    \"[1,2]\"\n  ],\n  \"vector\": [-1, 1e-30],\n  \"matrix\": [\n    [1, 2],\n    []\n  ],\n  \"flags\": [true, false]\n}\n"
	if err != nil || string(got) != want || !json.Valid(got) {
		t.Errorf("got %s and %v", got, err)
	}
}
