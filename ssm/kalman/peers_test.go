package kalman

import (
	"encoding/json"
	"math"
	"os"
	"testing"

	"github.com/mote/mote/ssm/internal/peertest"
)

// testdata/peers.py writes the answers.
func TestAgainstStatsmodels(t *testing.T) {
	var cases []struct {
		Name                string
		Model               json.RawMessage
		Series              []*float64
		Score               float64
		FirstFiltered       int       `json:"first_filtered"`
		FilteredMeans       []float64 `json:"filtered_means"`
		FilteredCovariances []float64 `json:"filtered_covariances"`
		SmoothedMeans       []float64 `json:"smoothed_means"`
		SmoothedCovariances []float64 `json:"smoothed_covariances"`
	}
	if err := json.Unmarshal(must(os.ReadFile("testdata/peers.json")), &cases); err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			values := make([]float64, len(c.Series))
			for i, value := range c.Series {
				if values[i] = math.NaN(); value != nil {
					values[i] = *value
				}
			}
			model := must(Parse(c.Model))
			n, seen, _ := model.Dims()
			e, data := must(New(device, model)), one(seen, values...)
			// KFAS's count leaves out the normal constant of each value that pins down a diffuse state.
			score := c.Score
			if model.Diffuse != nil {
				score += float64(n) * math.Log(2*math.Pi) / 2
			}
			peertest.Agrees(t, "log-likelihood", must(e.Score(t.Context(), data)).LogLikelihoods, []float64{score})
			filtered, smoothed := must(e.Filter(t.Context(), data, Covariances)), must(e.Smooth(t.Context(), data, Covariances))
			peertest.Agrees(t, "filtered means", filtered.Means.Values[c.FirstFiltered*n:], c.FilteredMeans)
			peertest.Agrees(t, "filtered covariances", filtered.Spreads.Values[c.FirstFiltered*n*n:], c.FilteredCovariances)
			peertest.Agrees(t, "smoothed means", smoothed.Means.Values, c.SmoothedMeans)
			peertest.Agrees(t, "smoothed covariances", smoothed.Spreads.Values, c.SmoothedCovariances)
		})
	}
}
