package peertest

import (
	"encoding/json"
	"math"
	"os"
	"testing"

	"github.com/mote/mote/ssm"
)

// Fit is a peer's maximum of a likelihood.
type Fit struct {
	LogLikelihood float64
	Estimates     map[string][2]float64 // a value and its standard error
}

// ReadFits reads a file of fits by name.
func ReadFits(t *testing.T, path string) (fits map[string]Fit) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &fits)
	}
	if err != nil {
		t.Fatal(err)
	}
	return fits
}

// Check wants a fit to converge at least as high, with each estimate's size and its standard error within 2% of that error.
// A factor's sign is arbitrary.
func (f Fit) Check(t *testing.T, what string, got ssm.Estimate) {
	t.Helper()
	t.Logf("%s: the log-likelihood is %.6f, and the peer's %.6f", what, got.LogLikelihood, f.LogLikelihood)
	if got.Stop != ssm.Converged || !(got.LogLikelihood > f.LogLikelihood-1e-6) {
		t.Errorf("%s: %s at %v, and the peer has %v", what, got.Stop, got.LogLikelihood, f.LogLikelihood)
	}
	compared := 0
	for _, p := range got.Estimates {
		if want, ok := f.Estimates[p.Name]; ok {
			compared++
			if !(max(math.Abs(math.Abs(p.Value)-math.Abs(want[0])), math.Abs(p.StandardError-want[1])) < 0.02*want[1]) {
				t.Errorf("%s: got %+v, want %v", what, p, want)
			}
		}
	}
	if compared != len(f.Estimates) {
		t.Errorf("%s: got %v, which lacks some of %v", what, got.Estimates, f.Estimates)
	}
}
