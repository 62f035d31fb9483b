package cpu

import (
	"slices"
	"testing"

	"github.com/mote/mote/kernels"
)

// compileOne returns a program of one kernel on random inputs, and its first output.
func compileOne(t testing.TB, d *Device, k kernels.Kernel) (*program, []float32) {
	call := randomCall(t, d, k)
	p, err := d.Compile([]kernels.Call{call})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p.(*program), wordsOf(call.Out[0])
}

var (
	oneConv      = kernels.Conv{Batch: 1, Height: 64, Width: 64, In: 128, Out: 128}
	oneNorm      = kernels.GroupNorm{Batch: 1, Pixels: 61 * 67, Channels: kernels.Joined{72, 56}, Groups: 8, Epsilon: 1e-5, Modulation: kernels.ShiftBefore, SiLU: true}
	oneLinear    = kernels.Linear{Rows: 4096, In: kernels.Joined{96, 32}, Out: 128}
	oneAttention = kernels.Attention{Batch: 1, Tokens: 1024, Keys: 1024, Heads: 1, HeadSize: 64}
	oneDropout   = kernels.Dropout{Rows: 1, Cols: 1 << 19, Rate: 0.1}
	manyMixes    = kernels.Mix{Rows: 64, Cols: 3072, Terms: 3}
)

func TestWorkKeepsManyCoresBusy(t *testing.T) {
	const threads = 64
	for _, k := range []kernels.Kernel{
		oneConv, oneNorm, oneLinear, oneAttention, oneDropout, manyMixes,
		kernels.Backward{Of: oneConv}, kernels.Backward{Of: oneLinear}, kernels.Backward{Of: oneAttention},
		kernels.Backward{Of: kernels.MeanSquaredError{Rows: 256, Cols: 1024}},
		kernels.Affine{Len: 1 << 20},
	} {
		d := open(t, Options{Threads: threads})
		d.rounds = 1
		p, _ := compileOne(t, d, k)
		if items := p.job.phases[0].items; items <= threads/2 || items > threads {
			t.Errorf("%s has %d items for %d threads", k.Name(), items, threads)
		}
	}
}

func TestPartialGradientsStaySmall(t *testing.T) {
	k := kernels.Conv{Batch: 64, Height: 4, Width: 4, In: 256, Out: 256}
	d := open(t, Options{Threads: 64})
	d.rounds = 1
	p, _ := compileOne(t, d, kernels.Backward{Of: k})
	if copies := p.banks[0].words / (9 * k.In * k.Out); copies > 3 {
		t.Errorf("64 threads keep %d more copies of the weights' gradient", copies)
	}
}

func TestMixedCoresGetRoundsOfLongWorkOnly(t *testing.T) {
	d := open(t, Options{Threads: 8})
	d.rounds = mixedRounds
	long, _ := compileOne(t, d, kernels.Conv{Batch: 64, Height: 28, Width: 28, In: 32, Out: 32})
	short, _ := compileOne(t, d, kernels.Conv{Batch: 1, Height: 28, Width: 28, In: 32, Out: 32})
	if many, few := long.job.phases[0].items, short.job.phases[0].items; many < 16 || few > 8 {
		t.Errorf("8 threads get %d items of a batch, and %d of one image", many, few)
	}
}

func TestForwardBitsDoNotDependOnThreads(t *testing.T) {
	withHelpers(t, 5)
	for _, k := range []kernels.Kernel{oneConv, oneNorm, oneLinear, oneAttention, oneDropout, manyMixes} {
		var want []float32
		for _, threads := range []int{1, 3, 64, 192} {
			d := open(t, Options{Threads: threads})
			d.threads.workers = min(threads, 5)
			p, got := compileOne(t, d, k)
			if err := p.Run(); err != nil {
				t.Fatal(err)
			}
			if want == nil {
				want = got
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s differs on %d threads", k.Name(), threads)
			}
		}
	}
}

func TestPhasesWaitOnlyForTheirMemory(t *testing.T) {
	d := open(t, Options{Threads: 1})
	b, err := d.Alloc(64)
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	var calls []kernels.Call
	for _, at := range [][2]int{{0, 8}, {0, 16}, {8, 24}, {32, 0}, {40, 7}} { // of the input and the output
		calls = append(calls, kernels.Call{Kernel: kernels.SiLU{Len: 8}, In: []kernels.Span{{Buffer: b, Offset: at[0], Len: 8}}, Out: []kernels.Span{{Buffer: b, Offset: at[1], Len: 8}}})
	}
	p, err := d.Compile(calls)
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	for i, want := range []int{0, 0, 1, 2, 4} {
		if got := p.(*program).job.phases[i].after; got != want {
			t.Errorf("phase %d waits for %d, want %d", i, got, want)
		}
	}
}
