package pictures

import (
	"gorgonia.org/tensor"
	"pgregory.net/rapid"

	"github.com/mote/mote/datasets"
	_ "github.com/mote/mote/internal/seeded"
)

func batchOf(s datasets.Shape, values []float32) *tensor.Dense {
	return tensor.New(tensor.WithShape(s.Count, s.Channels, s.Height, s.Width), tensor.WithBacking(values))
}

// batchOfLevels returns the images that should be written as the given bytes.
func batchOfLevels(s datasets.Shape, levels []byte) *tensor.Dense {
	values := make([]float32, len(levels))
	for i, level := range levels {
		values[i] = float32(level)/127.5 - 1
	}
	return batchOf(s, values)
}

// drawImages returns a small random shape, and a byte for each of its values.
func drawImages(t *rapid.T) (datasets.Shape, []byte) {
	size := rapid.IntRange(1, 5)
	s := datasets.Shape{Count: size.Draw(t, "n"), Height: size.Draw(t, "h"), Width: size.Draw(t, "w")}
	s.Channels = rapid.SampledFrom([]int{1, 3, 4}).Draw(t, "c")
	total := s.Count * s.Channels * s.Height * s.Width
	return s, rapid.SliceOfN(rapid.Byte(), total, total).Draw(t, "levels")
}
