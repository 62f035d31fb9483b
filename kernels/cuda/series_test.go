//go:build gpu

package cuda

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/cuda/internal/driver"
	"github.com/mote/mote/kernels/cuda/internal/source"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/hmm"
	"github.com/mote/mote/ssm/kalman"
)

// seriesResults runs each recursion on series of unequal lengths with gaps.
func seriesResults(ctx context.Context, device lanes.Runner) map[string][]float64 {
	r := rand.New(rand.NewPCG(1, 2))
	rows := make([][]float64, 35)
	for i := range rows {
		for range 2 * (3 + i) {
			rows[i] = append(rows[i], []float64{r.NormFloat64(), math.NaN()}[r.IntN(10)/9])
		}
	}
	data, results := datasets.NewSeries(2, rows...), map[string][]float64{}
	for _, states := range []int{3, 40} { // unrolled, and in loops
		start := must(hmm.Starts(data, hmm.Family{States: states, Restarts: 1}))[0]
		e := must(hmm.New(device, start))
		results[fmt.Sprint("HMM smooth ", states)] = must(e.Smooth(ctx, data)).Probabilities.Values
		results[fmt.Sprint("HMM decode ", states)] = must(e.Decode(ctx, data)).States.Values
		if states == 3 {
			results["HMM draws"] = must(e.DrawPaths(ctx, data, 1, 2)).States.Values
			results["HMM fit"] = must(hmm.Fit(ctx, device, data, ssm.Limits{Iterations: 2}, start)).Trace
		}
	}
	model, _, err := kalman.Preset(kalman.LocalTrend, data)
	e := must(kalman.New(device, must(model, err)))
	filtered := must(e.Filter(ctx, kalman.Data{Series: data}, kalman.Variances))
	smoothed := must(e.Smooth(ctx, kalman.Data{Series: data}, kalman.Covariances))
	results["Kalman filter"] = slices.Concat(filtered.Means.Values, filtered.Spreads.Values, filtered.LogLikelihoods)
	results["Kalman smooth"] = slices.Concat(smoothed.Means.Values, smoothed.Spreads.Values)
	return results
}

func TestSeriesGiveTheBitsOfTheCPU(t *testing.T) {
	want := seriesResults(t.Context(), must(cpu.New(cpu.Options{})))
	for name, got := range seriesResults(t.Context(), open(t, Options{})) {
		if len(got) == 0 || !slices.Equal(got, want[name]) {
			t.Errorf("%s differs from the CPU's, or holds NaN", name)
		}
	}
}

// sourceRecorder keeps the CUDA source of what another device runs.
type sourceRecorder struct {
	lanes.Runner
	sources map[string]bool
}

func (r sourceRecorder) RunLanes(ctx context.Context, job lanes.Job) error {
	for _, pass := range job.Passes {
		r.sources[source.Lanes(pass.Program, pass.Reverse, len(job.Lengths), source.LaneOperands{}).Source] = true
	}
	return r.Runner.RunLanes(ctx, job)
}

func TestSeriesCompileWithNVRTC(t *testing.T) {
	path := os.Getenv("MOTE_REAL_NVRTC")
	if path == "" {
		t.Skip("MOTE_REAL_NVRTC names no library")
	}
	nvrtc, recorder := must(driver.OpenNVRTC(path)), sourceRecorder{must(cpu.New(cpu.Options{})), map[string]bool{}}
	if seriesResults(t.Context(), recorder); len(recorder.sources) < 10 {
		t.Fatalf("only %d programs ran", len(recorder.sources))
	}
	var group errgroup.Group
	for text := range recorder.sources {
		group.Go(func() error {
			_, _, err := nvrtc.Compile(text, 90)
			return err
		})
	}
	check(t, group.Wait())
}
