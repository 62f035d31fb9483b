package cpu

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mote/mote/internal/conformance"
	_ "github.com/mote/mote/internal/seeded"
	"github.com/mote/mote/kernels"
)

func open(t rapid.TB, options Options) *Device {
	t.Helper()
	d, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestConformance(t *testing.T) {
	for _, set := range InstructionSets() {
		most := 7
		if set == "plain Go" { // which every processor has
			most = 192
		}
		for _, threads := range []int{1, 2, most} {
			t.Run(fmt.Sprint(set, "/", threads), func(t *testing.T) {
				d := open(t, Options{Threads: threads, Instructions: set})
				for _, c := range conformance.Table() {
					if err := c.Check(d); err != nil {
						t.Errorf("%v: %v", c, err)
					}
				}
			})
		}
	}
}

func TestConformanceInBF16(t *testing.T) {
	for _, set := range InstructionSets() {
		t.Run(set, func(t *testing.T) {
			d := open(t, Options{Threads: 3, Instructions: set, BF16: true})
			if d.Traits().Precision != kernels.BF16 {
				t.Skip("it has no bf16 dot products")
			}
			for _, c := range conformance.Table() {
				switch c.Kernel.(type) {
				case kernels.Linear, kernels.Attention:
					if err := c.Check(d); err != nil {
						t.Errorf("%v: %v", c, err)
					}
				}
			}
		})
	}
}

// Each is past the size at which the work goes in blocks.
func TestLayersOfSeveralBlocks(t *testing.T) {
	for _, bf16 := range []bool{false, true} {
		d := open(t, Options{Threads: 1, BF16: bf16})
		for _, k := range []kernels.Kernel{
			kernels.Linear{Rows: tallest + 7, In: kernels.Joined{5, 4}, Out: 67},
			kernels.Linear{Rows: 19, In: kernels.Joined{deepest + 3, 2*deepest + 1}, Out: 67},
			kernels.Attention{Batch: 1, Tokens: 4*panelWidth + 5, Keys: 401, Heads: 2, HeadSize: 5, MaskItems: 1, MaskTokens: 1},
		} {
			c := conformance.Case{Kernel: k, Addend: conformance.AddendInPlace}
			if _, ok := k.(kernels.Attention); ok {
				c.Prepare = func(in, _ [][]float32) { copy(in[3], slices.Repeat([]float32{float32(math.Inf(-1))}, 200)) }
			}
			if err := c.Check(d); err != nil {
				t.Errorf("%v on %v: %v", c, d, err)
			}
		}
	}
}

func TestRandomShapes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := func(least, most int) int { return rapid.IntRange(least, most).Draw(t, "size") }
		groups, size := n(1, 8), n(2, 12)
		left := n(1, groups*size)
		k := rapid.SampledFrom([]kernels.Differentiable{
			kernels.Conv{Batch: n(1, 9), Height: n(2, 15), Width: n(2, 15), In: n(1, 70), Out: n(2, 70), Resample: kernels.Resample(n(0, 3))},
			kernels.Linear{Rows: n(1, 400), In: kernels.Joined{n(1, 150), n(0, 150)}, Out: n(2, 150)},
			kernels.Attention{Batch: n(1, 3), Tokens: n(2, 140), Keys: n(2, 140), Heads: n(1, 3), HeadSize: n(2, 40)},
			kernels.LayerNorm{Rows: n(1, 400), Cols: n(8, 150), Epsilon: 1e-5},
			kernels.GEGLU{Rows: n(1, 400), Cols: n(4, 150)},
			kernels.GroupNorm{
				Batch: n(1, 5), Pixels: n(3, 300), Channels: kernels.Joined{left, groups*size - left}, Groups: groups,
				Epsilon: 1e-5, Modulation: kernels.Modulation(n(0, 2)), SiLU: n(0, 1) == 1,
			},
		}).Draw(t, "kernel")
		d := open(t, Options{Threads: n(1, 9) * n(1, 9), Instructions: rapid.SampledFrom(InstructionSets()).Draw(t, "instructions")})
		d.rounds = n(1, mixedRounds)
		for _, k := range []kernels.Kernel{k, kernels.Backward{Of: k}} {
			if err := (conformance.Case{Kernel: k, Addend: conformance.Addend(n(0, 2))}).Check(d); err != nil {
				t.Errorf("%s: %v", k.Name(), err)
			}
		}
	})
}

// broken is a kernel that the device runs wrongly, to show that the table can fail.
type broken struct {
	kernels.Affine
	onDevice func(y []float32)
	calls    *int
}

func (k broken) Reference(in, out [][]float32) {
	if k.Affine.Reference(in, out); *k.calls > 0 {
		k.onDevice(out[0])
	}
	*k.calls++
}

func TestConformanceCatchesFaults(t *testing.T) {
	d, zero, runs := open(t, Options{}), float32(0), float32(0)
	for want, fault := range map[string]func([]float32){
		"off by NaN": func(y []float32) { y[3] = zero / zero },
		"off by 0.":  func(y []float32) { y[3] += 0.01 },
		"two runs":   func(y []float32) { runs++; y[3] = runs },
	} {
		err := conformance.Case{Kernel: broken{kernels.Affine{Len: 8, Scale: 1}, fault, new(0)}}.Check(d)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestMisuseIsAnError(t *testing.T) {
	d := open(t, Options{})
	if _, err := d.Alloc(1 << 50); !errors.As(err, new(*kernels.OutOfMemoryError)) {
		t.Errorf("a petabyte gives %v", err)
	}
	b, err := d.Alloc(100)
	if err != nil {
		t.Fatal(err)
	}
	silu := func(in, out kernels.Span) (kernels.Program, error) {
		return d.Compile([]kernels.Call{{Kernel: kernels.SiLU{Len: 50}, In: []kernels.Span{in}, Out: []kernels.Span{out}}})
	}
	all := kernels.Whole(b)
	_, outside := silu(all.Slice(0, 50), all.Slice(60, 50))
	_, short := silu(all.Slice(0, 49), all.Slice(50, 50))
	program, err := silu(all.Slice(0, 50), all.Slice(50, 50))
	if err != nil {
		t.Fatal(err)
	}
	past := b.Write(99, make([]float32, 2))
	b.Close()
	if i := slices.Index([]error{outside, short, past, program.Run(), b.Read(0, make([]float32, 1))}, nil); i >= 0 {
		t.Errorf("misuse %d went unnoticed", i)
	}
	if program.Close(); d.allocated.Load() != 0 {
		t.Errorf("%d bytes leaked", d.allocated.Load())
	}
}
