package markov_test

import (
	"encoding/json"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/ssm/markov"
)

func TestParseRefuses(t *testing.T) {
	for model, want := range map[string]string{
		`{}`:                                   "transition is missing",
		`{"transitions": [[1]]}`:               `"transitions"`,
		`{"transition": [[1, 0], [1]]}`:        "transition[1] has length 1, not 2",
		`{"transition": [[1, 0], [0.5, 0.4]]}`: "transition[1] sums to 0.9",
		`{"transition": [[-1, 2], [0, 1]]}`:    "transition[0] has -1 at index 0",
		`{"transition": [[1]], "start": [2]}`:  "start sums to 2",
		`{"transition": [[1]], "start": []}`:   "start has length 0",

		`{"transition": [[1]], "observation": [[1]]}`:                     "this is a Kalman model, not a plain Markov chain",
		`{"transition": [[1]], "emission": {"rates": [1], "rates": [2]}}`: `emission: the key "rates" is given twice`,
		`{"transition": [[1]], "states": ["a", "b"]}`:                     "states has length 2",
		`{"transition": [[1, 0], [0, 1]], "states": ["a", "a"]}`:          `"a" twice`,
		`{"transition": [[1, 0], [0, 0]], "states": ["a", "b"]}`:          `(from "b") sums to 0`,
	} {
		if _, err := markov.Parse([]byte(model)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", model, err, want)
		}
	}
}

func TestFilesKeepEveryDigit(t *testing.T) {
	forChains(t, func(t *testing.T, c markov.Chain) {
		if got := must(markov.Parse(must(c.JSON()))); !reflect.DeepEqual(got, c) {
			t.Fatalf("got %v, want %v", got, c)
		}
	})
}

func TestSaveTheChainOfAnHMM(t *testing.T) {
	c := must(markov.Parse([]byte(`{"states": ["\"é\"", "b"], "transition": [[1, 0], [0, 1]], "emission": {"kind": "poisson", "rates": [1, 2]}}`)))
	near(t, 0, c.Start, 0.5, 0.5)
	path := filepath.Join(t.TempDir(), "chain.json")
	if err := c.Save(path); err != nil || !reflect.DeepEqual(must(markov.Load(path)), c) {
		t.Errorf("the chain did not come back: %v", err)
	}
}

func TestJSONIsTheModelFile(t *testing.T) {
	want := must(markov.Parse([]byte("\uFEFF" + `{"columns": ["page"], "transition": [[0.25, 0.75], [1, 0]]}`)))
	var got struct{ Chain markov.Chain }
	if err := json.Unmarshal(must(json.Marshal(map[string]any{"Chain": want})), &got); err != nil || !reflect.DeepEqual(got.Chain, want) || want.Columns[0] != "page" {
		t.Errorf("got %v and %v", got, err)
	}
}

func TestRoundedRowsAreRescaled(t *testing.T) {
	c := must(markov.Parse([]byte(`{"start": [0.33, 0.33, 0.33], "transition": [[0.33, 0.33, 0.33], [0.667, 0, 0.334], [0, 0.5, 0.5]]}`)))
	exact := must(markov.New(nil, nil, [][]float64{{1. / 3, 1. / 3, 1. / 3}, {667. / 1001, 0, 334. / 1001}, {0, 0.5, 0.5}}))
	results := func(c markov.Chain) []float64 {
		ctx := t.Context()
		return slices.Concat(must(c.Stationary(ctx)).Average, must(c.Distribution(ctx, 0)), must(c.Distribution(ctx, 3)),
			must(c.Power(ctx, 1)).RawMatrix().Data, must(c.Power(ctx, 5)).RawMatrix().Data,
			must(c.LogLikelihoods(ctx, datasets.NewSeries(1, []float64{0, 1, math.NaN(), 2}))))
	}
	near(t, 1e-14, results(c), results(exact)...)
}
