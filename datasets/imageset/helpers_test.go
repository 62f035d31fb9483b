package imageset

import (
	"encoding/binary"

	"pgregory.net/rapid"

	"github.com/mote/mote/datasets"
	_ "github.com/mote/mote/internal/seeded"
)

func idxBytes(data []byte, shape ...uint32) []byte {
	file, _ := binary.Append([]byte{0, 0, 8, byte(len(shape))}, binary.BigEndian, shape)
	return append(file, data...)
}

// Three images of 1×2, and their labels.
var (
	tiny       = datasets.Images{Count: 3, Height: 1, Width: 2, Channels: 1, Pixels: []byte{1, 2, 3, 4, 5, 6}, Labels: []int{3, 0, 1}, Classes: 4}
	tinyImages = idxBytes(tiny.Pixels, 3, 1, 2)
	tinyLabels = idxBytes([]byte{3, 0, 1}, 3)
)

// drawImages returns a small random shape, and a byte for each of its values.
func drawImages(t *rapid.T) (datasets.Shape, []byte) {
	size := rapid.IntRange(1, 5)
	s := datasets.Shape{Count: size.Draw(t, "n"), Height: size.Draw(t, "h"), Width: size.Draw(t, "w")}
	s.Channels = rapid.SampledFrom([]int{1, 3, 4}).Draw(t, "c")
	total := s.Count * s.Channels * s.Height * s.Width
	return s, rapid.SliceOfN(rapid.Byte(), total, total).Draw(t, "levels")
}
