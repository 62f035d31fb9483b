package philox

import (
	"math"
	"slices"
	"testing"
)

// The known answers that Random123 publishes for philox4x32-10.
func TestKnownAnswers(t *testing.T) {
	const ones = math.MaxUint32
	for _, c := range []struct {
		stream Stream
		block  uint32
		want   [4]uint32
	}{
		{Stream{}, 0, [4]uint32{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
		{Stream{math.MaxUint64, ones, ones, ones}, ones, [4]uint32{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
		{
			Stream{Seed: 0x299f31d0a4093822, Item: 0x85a308d3, Step: 0x13198a2e, Purpose: 0x03707344}, 0x243f6a88,
			[4]uint32{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1},
		},
	} {
		if got := c.stream.Block(c.block); got != c.want {
			t.Errorf("%+v: got %x, want %x", c.stream, got, c.want)
		}
		var words [StreamWords]float32
		c.stream.Encode(words[:])
		if got := Decode(words[:]); got != c.stream {
			t.Errorf("%+v decodes as %+v", c.stream, got)
		}
	}
}

func TestNormalsPassKolmogorovSmirnov(t *testing.T) {
	draws := make([]float32, 200_001)
	Stream{Seed: 7}.Normals(draws)
	slices.Sort(draws)
	n, gap := float64(len(draws)), 0.0
	for i, x := range draws {
		gap = max(gap, math.Abs(math.Erfc(-float64(x)/math.Sqrt2)/2-(float64(i)+0.5)/n))
	}
	if critical := 1.63 / math.Sqrt(n); !(gap < critical) {
		t.Errorf("the distribution is off by %g; the 1%% critical value is %g", gap, critical)
	}
}
