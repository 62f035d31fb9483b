package hmm

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/ssm/internal/peertest"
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
			peertest.Agrees(t, "log-likelihoods", must(e.Score(t.Context(), data)).LogLikelihoods, c.Scores)
			peertest.Agrees(t, "posteriors", must(e.Smooth(t.Context(), data)).Probabilities.Values, c.Posteriors)
			paths := must(e.Decode(t.Context(), data))
			peertest.Agrees(t, "paths", paths.States.Values, c.Paths)
			peertest.Agrees(t, "path scores", paths.LogLikelihoods, c.PathScores)
		})
	}
}
