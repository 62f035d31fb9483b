package cuda

import (
	"math"
	"testing"

	"github.com/mote/mote/kernels"
)

func TestWhichJobsGain(t *testing.T) {
	const h100, rtx3060, threads = 1.67e13, 1e11, 16
	for _, c := range []struct {
		name string
		work kernels.Work
		peak float64
		want bool
	}{
		{"no work", kernels.Work{}, h100, false},
		{"training", kernels.Work{Seconds: math.Inf(1)}, rtx3060, true},
		{"a few images", kernels.Work{Seconds: 10}, h100, false},
		{"many long chains", kernels.Work{Seconds: 1000, Lanes: 65536}, h100, true},
		{"the same on a card with slow float64", kernels.Work{Seconds: 1000, Lanes: 65536}, rtx3060, false},
		{"the same on a card that does not say", kernels.Work{Seconds: 1000, Lanes: 65536}, 0, false},
		{"a few long series", kernels.Work{Seconds: 1e5, Lanes: 256}, h100, false},
		{"a job that ends before a compile would", kernels.Work{Seconds: 20, Lanes: 65536}, h100, false},
		{"a job that is mostly copies", kernels.Work{Seconds: 100, Lanes: 1e11, Numbers: 1e11}, h100, false},
	} {
		if got := gains(c.work, threads, c.peak); got != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}
