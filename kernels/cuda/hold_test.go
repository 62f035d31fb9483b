//go:build gpu

package cuda

import (
	"math"
	"slices"
	"testing"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/hmm"
	"github.com/mote/mote/ssm/kalman"
)

// The host finishes the results of a series that fails, and of one that needs the precise Kalman filter.
func TestKeptResultsAreThoseOfTheCPU(t *testing.T) {
	const faintStart = `{"transition": [[0.5, 0.2, 1e-9], [1, 0, 0], [0, 1, 0]], "observation": [[1, 0, 0]], "diffuse": true,
		"process_noise": [[1, 0, 0], [0, 0, 0], [0, 0, 0]], "observation_noise": [[1]]}`
	data := datasets.NewSeries(1, []float64{0, 1, 1, 0, 1, 0}, []float64{1, 0, math.Inf(1), 0})
	results := func(device lanes.Runner) []float64 {
		var h hmm.Posterior
		var k kalman.Posterior
		h.Probabilities.Values, k.Means.Values = make([]float64, 2*data.Steps()), make([]float64, 3*data.Steps())
		for _, values := range [][]float64{data.Values, h.Probabilities.Values, k.Means.Values} {
			defer must(lanes.Keep(device, values))()
		}
		check(t,
			must(hmm.New(device, must(hmm.Load("../../examples/umbrella.json"))...)).FilterInto(t.Context(), &h, data),
			must(kalman.New(device, must(kalman.Parse([]byte(faintStart))))).FilterInto(t.Context(), &k, kalman.Data{Series: data}, kalman.MeansOnly),
			lanes.Fetch(device, h.Probabilities.Values), lanes.Fetch(device, k.Means.Values))
		return slices.Concat(h.Probabilities.Values, k.Means.Values)
	}
	got, want := results(open(t, Options{})), results(must(cpu.New(cpu.Options{})))
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestPinnedAndKeptStreams(t *testing.T) {
	shrink(t)
	d := open(t, Options{})
	job, want := sumsJob(100, 20)
	in, out := job.Streams[0].Values, job.Streams[2].Values
	run := func() { check(t, lanes.Run(t.Context(), d, job)) }
	must(lanes.Pin(d, in))
	unpin := must(lanes.Pin(d, out))
	if run(); !slices.Equal(out, want) {
		t.Error("the pinned sums are wrong")
	}
	unpin()

	clear(out)
	must(lanes.Keep(d, in))
	release := must(lanes.Keep(d, out[:len(out)-1]))
	wantError(t, lanes.Run(t.Context(), d, job), "only partly")
	_, err := lanes.Keep(d, out)
	wantError(t, err, "already keeps")
	release()
	release()

	must(lanes.Keep(d, out))
	clear(in) // which the card does not see
	if run(); slices.Max(out) != 0 {
		t.Error("kept results were copied")
	}
	if check(t, lanes.Fetch(d, out[50:])); slices.Max(out[:50]) != 0 || !slices.Equal(out[50:], want[50:]) {
		t.Error("the fetched sums are wrong")
	}
	check(t, lanes.Send(d, in))
	run()
	if check(t, lanes.Fetch(d, out)); slices.Max(out) != 0 {
		t.Error("the new input was not sent")
	}
}

// Rows of an even length are moved two words at once, but not where that would be misaligned.
func TestAKeptStreamMayBeginAtAnyWord(t *testing.T) {
	b := lanes.NewBuilder(1, false)
	row := b.Read(0, 1, 2)
	b.Write(0, b.List(row.Get(lanes.I(1)), row.Get(lanes.I(0))))
	d, swap, values := open(t, Options{}), b.Finish(), []float64{1, 2, 3}
	must(lanes.Keep(d, values))
	for from := range 2 {
		streams := []lanes.Stream{{Values: values[from:], Starts: []int{0}}}
		check(t, lanes.Run(t.Context(), d, lanes.Job{Lengths: []int{1}, Streams: streams, Passes: []lanes.Pass{{Program: swap}}}))
	}
	if check(t, lanes.Fetch(d, values)); !slices.Equal(values, []float64{2, 3, 1}) {
		t.Errorf("got %v", values)
	}
}
