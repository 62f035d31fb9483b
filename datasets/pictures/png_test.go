package pictures

import (
	"bytes"
	"image/color"
	"image/png"
	"math"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/decode"

	"github.com/mote/mote/datasets/internal/datatest"
)

func TestPNGsDecodeToTheCanvas(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shape := datasets.Shape{Count: 1, Height: rapid.IntRange(1, 9).Draw(t, "height"), Width: rapid.IntRange(1, 9).Draw(t, "width")}
		shape.Channels = rapid.SampledFrom([]int{1, 3, 4}).Draw(t, "channels")
		c, levels := newCanvas(layout{Shape: shape, columns: 1, rows: 1, scale: 1}), rapid.SampledFrom([]int{3, 256}).Draw(t, "levels")
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		for i := range c.pix {
			c.pix[i] = uint8(random.IntN(levels))
		}
		var file bytes.Buffer
		datatest.Must(t, c.encode(&file))
		got, err := png.Decode(&file)
		if err != nil || got.Bounds() != c.bounds() {
			t.Fatalf("decoding gave %v, or the wrong size", err)
		}
		want := decode.AsPicture(c.pix, datasets.Format{Height: shape.Height, Width: shape.Width, Channels: shape.Channels})
		for i := range shape.Height * shape.Width {
			if x, y := i%shape.Width, i/shape.Width; color.NRGBAModel.Convert(got.At(x, y)) != color.NRGBAModel.Convert(want.At(x, y)) {
				t.Fatalf("pixel %d, %d is %v, want %v", x, y, got.At(x, y), want.At(x, y))
			}
		}
	})
}

func TestBytesRoundHalvesToEven(t *testing.T) {
	for half := -20; half < 540; half++ {
		middle := float32(half)/255 - 1
		for _, x := range []float32{math.Nextafter32(middle, -9), middle, math.Nextafter32(middle, 9), middle * 1e30} {
			if want := math.RoundToEven(float64(float32(min(max(x, -1), 1)/2+0.5) * 255)); toByte(x) != uint8(want) {
				t.Errorf("%v gives %d, want %v", x, toByte(x), want)
			}
		}
	}
}

func TestAnOpaqueAlphaChannelIsKept(t *testing.T) {
	dir := t.TempDir()
	writeLevels(t, dir, datasets.Shape{Count: 1, Channels: 4, Height: 1, Width: 1}, []byte{1, 2, 3, 255}, 1)
	if picture := readPNG(t, filepath.Join(dir, "00000.png")); picture.ColorModel() != color.NRGBAModel {
		t.Errorf("got a %T", picture)
	}
}
