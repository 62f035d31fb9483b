package diagnose

import (
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// testdata/peers.py writes the answers.
func TestAgainstArviZ(t *testing.T) {
	var cases []struct {
		Name, Draws, Want string
		Chains            int
		Grid              float64
	}
	if err := json.Unmarshal(must(os.ReadFile("testdata/peers.json")), &cases); err != nil || len(cases) == 0 {
		t.Fatal(err)
	}
	parse := func(text string) (values []float64) {
		for word := range strings.FieldsSeq(text) {
			values = append(values, must(strconv.ParseFloat(word, 64)))
		}
		return values
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			x := parse(c.Draws)
			floats.Scale(1/c.Grid, x)
			agrees(t, run{shape{c.Chains, len(x) / c.Chains}, x}.check(t).Parameters[0], parse(c.Want), 1e-9)
		})
	}
}
