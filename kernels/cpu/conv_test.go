package cpu

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels"
)

type tester interface {
	rapid.TB
	Cleanup(func())
}

// randomCall returns a call whose operands are all random, in buffers that last for the test.
func randomCall(t tester, d *Device, k kernels.Kernel) kernels.Call {
	in, out := k.Operands()
	var spans []kernels.Span
	for i, n := range slices.Concat(in, out) {
		buffer, err := d.alloc(n)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(buffer.Close)
		philox.Stream{Item: uint32(i)}.Normals(buffer.start.Floats(n))
		spans = append(spans, kernels.Whole(buffer))
	}
	return kernels.Call{Kernel: k, In: spans[:len(in)], Out: spans[len(in):]}
}

func wordsOf(s kernels.Span) []float32 { return s.Buffer.(*buffer).start.Floats(s.Len) }

func TestANormThatJoinsItsConvolutionGivesTheSameBits(t *testing.T) {
	joins := 0
	rapid.Check(t, func(t *rapid.T) {
		n := func(least, most int) int { return rapid.IntRange(least, most).Draw(t, "size") }
		groups := n(1, 8)
		k := kernels.Conv{Batch: n(1, 7), Height: n(2, 30), Width: n(2, 30), In: groups * n(1, 12), Out: n(1, 40), Resample: kernels.Resample(n(0, 3))}
		left, d := n(1, k.In), open(t, Options{Threads: n(1, 4)})
		norm := randomCall(t, d, kernels.GroupNorm{
			Batch: k.Batch, Pixels: k.Height * k.Width, Channels: kernels.Joined{left, k.In - left}, Groups: groups,
			Epsilon: 1e-5, Modulation: kernels.Modulation(n(0, 2)), SiLU: n(0, 1) == 1,
		})
		conv := randomCall(t, d, k)
		conv.In[0] = norm.Out[0]
		var results [][]float32
		for _, norm.ForNext = range []bool{false, true} {
			for _, stale := range [][]float32{wordsOf(norm.Out[0]), wordsOf(conv.Out[0])} {
				copy(stale, slices.Repeat([]float32{float32(math.NaN())}, len(stale)))
			}
			p, err := d.Compile([]kernels.Call{norm, conv})
			if err != nil {
				t.Fatal(err)
			}
			if err := p.Run(); err != nil {
				t.Fatal(err)
			}
			if len(p.(*program).job.phases) == 1 {
				joins++
			}
			p.Close()
			results = append(results, slices.Clone(wordsOf(conv.Out[0])))
		}
		if !slices.Equal(results[0], results[1]) {
			t.Error("the results differ")
		}
	})
	if joins == 0 {
		t.Error("no norm joined its convolution")
	}
}
