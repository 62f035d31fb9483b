//go:build gpu

package cuda

import (
	"math"
	"slices"
	"testing"

	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

// breakSums gives a card that nobody has checked, and whose sums are wrong.
func breakSums(t *testing.T) {
	needStandIn(t)
	t.Setenv("MOTE_CACHE", t.TempDir())
	t.Setenv("STAND_IN_WRONG", "add.rn.f64")
}

func TestAWrongLaneProgramIsRefusedAndRemembered(t *testing.T) {
	breakSums(t)
	run := func() error {
		job, _ := sumsJob(40, 30)
		return lanes.Run(t.Context(), openChecked(t, Options{}), job)
	}
	wantError(t, run(), "disagrees with the CPU on a lane program")
	t.Setenv("STAND_IN_WRONG", "")
	wantError(t, run(), "disagrees with the CPU on a lane program")
	t.Setenv("STAND_IN_DRIVER", "13010")
	check(t, run())
}

func TestAWrongLaneProgramRunsOnTheCPUIfThereIsAChoice(t *testing.T) {
	breakSums(t)
	var reasons []error
	d := must(Choice{
		Work: kernels.Work{Seconds: math.Inf(1), Lanes: 1e6}, CPU: must(cpu.New(cpu.Options{Threads: 1})),
		Notify: func(reason error) { reasons = append(reasons, reason) },
	}.Open(Options{}))
	defer func() { check(t, d.Close()) }()
	for _, keeps := range []bool{false, true} {
		job, want := sumsJob(40, 30)
		got := job.Streams[2].Values
		if keeps {
			defer must(lanes.Keep(d, job.Streams[0].Values))()
			defer must(lanes.Keep(d, got))()
			clear(job.Streams[0].Values) // The card's copy is the one that counts.
		}
		check(t, lanes.Run(t.Context(), d, job), lanes.Fetch(d, got))
		if !slices.Equal(got, want) {
			t.Errorf("with kept streams %v, got %v", keeps, got)
		}
	}
	if len(reasons) != 1 {
		t.Errorf("the reasons given were %v", reasons)
	}
}

func TestAChoiceWeighsTheCardsFloat64(t *testing.T) {
	needStandIn(t)
	choice := Choice{Work: kernels.Work{Seconds: 1e4, Lanes: 1e6}, CPU: must(cpu.New(cpu.Options{Threads: 16}))}
	check(t, must(choice.Open(Options{})).Close())
	t.Setenv("STAND_IN_ARCH", "86")
	t.Setenv("STAND_IN_PROCESSORS", "28")
	_, err := choice.Open(Options{})
	wantError(t, err, "about as long on this GPU")
}
