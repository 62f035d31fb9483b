//go:build gpu

package cuda

import (
	"slices"
	"strings"
	"testing"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/mcmc"
)

func TestAShiftPastTheEndOfAWordGivesZero(t *testing.T) {
	b := lanes.NewBuilder(1, false)
	x := b.Read(0, 1, 1).Get(lanes.I(0))
	b.Write(1, b.List(b.ShiftLeft(x, 64), b.ShiftRight(x, 65)))
	got, starts := []float64{1, 1}, []int{0}
	streams := []lanes.Stream{{Values: []float64{-1.5}, Starts: starts}, {Values: got, Starts: starts}}
	check(t, lanes.Run(t.Context(), open(t, Options{}), lanes.Job{Lengths: []int{1}, Streams: streams, Passes: []lanes.Pass{{Program: b.Finish()}}}))
	if !slices.Equal(got, []float64{0, 0}) {
		t.Errorf("got %v", got)
	}
}

func TestAGoFunctionIsRefused(t *testing.T) {
	model := mcmc.Func([]string{"x"}, func(x []float64) float64 { return -x[0] * x[0] }, nil)
	if _, err := mcmc.Run(t.Context(), open(t, Options{}), model, mcmc.Options{}); err == nil || !strings.Contains(err.Error(), "Go function") {
		t.Errorf("got %v", err)
	}
}
