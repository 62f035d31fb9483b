package hmm

import (
	"encoding/json"
	"math"
	"os"
	"testing"

	"github.com/mote/mote/datasets"
)

// testdata/peers.py writes the answers.
func TestAgainstHmmlearn(t *testing.T) {
	var cases []struct {
		Name                      string
		Model                     json.RawMessage
		Series                    [][]float64
		Scores, Posteriors, Paths []float64
		PathScores                []float64 `json:"path_scores"`
	}
	if err := json.Unmarshal(must(os.ReadFile("testdata/peers.json")), &cases); err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			model := must(Parse(c.Model))
			e, data := must(New(device, model)), datasets.NewSeries(model.Dim(), c.Series...)
			agrees(t, "log-likelihoods", must(e.Score(t.Context(), data)).LogLikelihoods, c.Scores)
			agrees(t, "posteriors", must(e.Smooth(t.Context(), data)).Probabilities.Values, c.Posteriors)
			paths := must(e.Decode(t.Context(), data))
			agrees(t, "paths", paths.States.Values, c.Paths)
			agrees(t, "path scores", paths.LogLikelihoods, c.PathScores)
		})
	}
}

// agrees compares to 1e-9, relatively above 1. A NaN fails, since max keeps it.
func agrees(t *testing.T, what string, got, want []float64) {
	t.Helper()
	if len(got) != len(want) || len(want) == 0 {
		t.Fatalf("%s: got %d values, want %d", what, len(got), len(want))
	}
	worst := 0.0
	for i := range want {
		worst = max(worst, math.Abs(got[i]-want[i])/max(1, math.Abs(want[i])))
	}
	t.Logf("%s: the worst error is %.2g", what, worst)
	if worst > 1e-9 || math.IsNaN(worst) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
