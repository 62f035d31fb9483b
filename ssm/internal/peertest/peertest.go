// Package peertest helps tests to compare results with those of other libraries.
package peertest

import (
	"math"
	"testing"
)

// Agrees compares to 1e-9, relatively above 1. A NaN fails, since max keeps it.
func Agrees(t *testing.T, what string, got, want []float64) {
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
