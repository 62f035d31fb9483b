package cpu

import (
	"testing"

	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

// An instruction set without masks has its own path for each length of a row's last vector.
func TestEveryTail(t *testing.T) {
	for _, set := range InstructionSets() {
		d := open(t, Options{Threads: 1, Instructions: set})
		for n := simd.Slack + 1; n <= 2*simd.Slack; n++ {
			for _, k := range []kernels.Differentiable{
				kernels.Conv{Batch: 1, Height: 5, Width: 6, In: n, Out: n - simd.Slack + 1, Resample: kernels.Same},
				kernels.Conv{Batch: 1, Height: 3, Width: 2, In: n, Out: n, Resample: kernels.Up},
				kernels.Conv{Batch: 1, Height: 4, Width: 5, In: n, Out: n, Resample: kernels.Down},
				kernels.Linear{Rows: n, In: kernels.Joined{n, n - simd.Slack}, Out: n},
				kernels.Attention{Batch: 1, Tokens: n, Heads: 1, HeadSize: n},
				kernels.GroupNorm{Batch: 1, Pixels: 9, Channels: kernels.Joined{n}, Groups: 1, Epsilon: 1e-5, SiLU: true},
				kernels.GroupNorm{Batch: 1, Pixels: 9, Channels: kernels.Joined{n}, Groups: 1, Epsilon: 1e-5},
				kernels.LayerNorm{Rows: 3, Cols: n, Epsilon: 1e-5},
				kernels.GEGLU{Rows: 3, Cols: n},
				kernels.SiLU{Len: n},
			} {
				for _, k := range []kernels.Kernel{k, kernels.Backward{Of: k}} {
					c := conformance.Case{Kernel: k, Addend: conformance.SeparateAddend}
					if err := c.Check(d); err != nil {
						t.Errorf("%s: %v: %v", set, c, err)
					}
				}
			}
		}
	}
}
