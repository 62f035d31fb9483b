package imageset

import (
	"bytes"
	"cmp"
	"fmt"
	"image"
	"image/color"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gorgonia.org/tensor"
	"pgregory.net/rapid"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/pictures"

	"github.com/mote/mote/datasets/internal/datatest"
)

// deepPNG is a row of 16-bit greys.
func deepPNG(levels ...uint16) []byte {
	picture := image.NewGray16(image.Rect(0, 0, len(levels), 1))
	for x, level := range levels {
		picture.SetGray16(x, 0, color.Gray16{Y: level})
	}
	return pngOf(picture)
}

func TestASetHasOneDepth(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(r *rapid.T) {
		depth := rapid.SampledFrom([]int{8, 10, 12, 14, 16}).Draw(r, "depth")
		top := uint16(1<<depth - 1)
		// Only the last picture, which is in the test split, must be bright.
		levels := append(rapid.SliceOfN(rapid.Uint16Max(top), 2, 2).Draw(r, "levels"), rapid.Uint16Range(top/4+1, top).Draw(r, "bright"))
		for i, level := range levels {
			datatest.Save(r, dir, fmt.Sprintf("%s/%d.png", []string{"train", "test"}[i/2], i), deepPNG(level))
		}
		set, err := Open(t.Context(), dir, Options{})
		datatest.Must(r, err)
		for i, got := range slices.Concat(set.Train.Pixels, set.Held.Pixels) {
			if want := 255 * float64(levels[i]) / float64(top); !(math.Abs(float64(got)-want) < 0.51) || set.Train.Bits != depth {
				r.Errorf("level %d became %d at %d bits, want %.2f", levels[i], got, set.Train.Bits, want)
			}
		}
	})
}

func TestTheDepthCanBeRaised(t *testing.T) {
	dir := t.TempDir()
	path := datatest.Save(t, dir, "1.png", deepPNG(0, 1023))
	datatest.Save(t, dir, "2.png", greyPNG(2, 1, 7))
	for _, c := range []struct {
		options Options
		want    uint8
	}{{Options{}, 255}, {Options{Bits: 8}, 255}, {Options{Bits: 12}, 64}, {Options{Bits: 16}, 4}, {Options{Legacy: true}, 4}} {
		im, err := Load(t.Context(), dir, c.options)
		datatest.Must(t, err)
		one, err := pictures.ReadOfDepth(t.Context(), path, datasets.Format{}, im.Bits)
		datatest.Must(t, err)
		if !slices.Equal(im.Pixels, []uint8{0, c.want, 7, 7}) || uint8(math.Round(float64(one.Float32s()[1]+1)*127.5)) != c.want {
			t.Errorf("%+v: got %v, and alone %v", c.options, im.Pixels, one.Float32s())
		}
	}
	_, err := Load(t.Context(), dir, Options{Bits: 17})
	datatest.WantError(t, err, "8 to 16 bits")
}

func TestColoursOfTwelveBits(t *testing.T) {
	for alpha, want := range map[uint16][]uint8{0xffff: {255, 51, 0}, 4095: {255, 51, 0}, 0x8000: {255, 153, 127}} {
		dir, picture := t.TempDir(), image.NewNRGBA64(image.Rect(0, 0, 1, 1))
		picture.SetNRGBA64(0, 0, color.NRGBA64{R: 4095, G: 819, A: alpha})
		datatest.Save(t, dir, "1.png", pngOf(picture))
		if im, err := Load(t.Context(), dir, Options{}); err != nil || !slices.Equal(im.Pixels, want) {
			t.Errorf("alpha %d: got %+v, %v", alpha, im, err)
		}
	}
}

func TestEveryLevelGoesInAndComesOut(t *testing.T) {
	dir, out := t.TempDir(), t.TempDir()
	for i := range uint16(fewestSplit) {
		datatest.Save(t, dir, fmt.Sprint(i, ".png"), deepPNG(i, 4095))
	}
	set, err := Open(t.Context(), dir, Options{Floats: true})
	datatest.Must(t, err)
	train, held := set.Examples()
	values, err := held.Gather([]int{0})
	datatest.Must(t, err)
	level := uint16(set.HeldPlaces[0])
	if got := (float64(values[0]) + 1) / 2 * 4095; train.Count != len(set.Kept) || !(math.Abs(got-float64(level)) < 0.05) {
		t.Errorf("level %d became %g", level, got)
	}
	w, err := pictures.CreateOfDepth(out, datasets.Shape{Count: 1, Channels: 1, Height: 1, Width: 2}, 0, train.Bits)
	datatest.Must(t, err)
	datatest.Must(t, cmp.Or(w.Write(tensor.New(tensor.WithShape(1, 1, 1, 2), tensor.WithBacking(values))), w.Commit()))
	if file, err := os.ReadFile(filepath.Join(out, "00000.png")); err != nil || !bytes.Equal(file, deepPNG(level, 4095)) {
		t.Errorf("the picture is not the one that was read: %v", err)
	}
}
