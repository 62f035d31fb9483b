package pictures

import (
	"image"
	"image/gif"
	"math"
	"path/filepath"
	"testing"

	"github.com/mote/mote/datasets"

	"github.com/mote/mote/datasets/internal/datatest"
)

func saveAndDecode(t *testing.T, a *Animation) *gif.GIF {
	t.Helper()
	path := filepath.Join(t.TempDir(), "new", "steps.gif")
	datatest.Must(t, a.Save(path))
	decoded, err := gif.DecodeAll(readBytes(t, path))
	datatest.Must(t, err)
	return decoded
}

func TestGreyAnimationIsExact(t *testing.T) {
	shape, one := datasets.Shape{Count: 2, Channels: 1, Height: 1, Width: 2}, datasets.Shape{Count: 1, Channels: 1, Height: 1, Width: 2}
	frames := [][]byte{{0, 1, 2, 3}, {100, 101, 102, 103}, {252, 253, 254, 255}}
	a, err := NewAnimation(shape, 2, len(frames))
	datatest.Must(t, err)
	for i := range shape.Count {
		for frame, levels := range frames {
			datatest.Must(t, a.Set(frame, i, batchOfLevels(one, levels[2*i:][:2])))
		}
	}
	decoded := saveAndDecode(t, a)
	for frame, levels := range frames {
		wantImage(t, decoded.Image[frame], image.Rect(2, 2, 114, 58), shape, levels, 0)
		wantImage(t, decoded.Image[frame], image.Rect(116, 2, 228, 58), shape, levels, 1)
	}
	if decoded.LoopCount != 0 || decoded.Delay[2] <= decoded.Delay[1] {
		t.Errorf("loop count %d, delays %v", decoded.LoopCount, decoded.Delay)
	}
}

func TestDitheringKeepsTheMeanColour(t *testing.T) {
	shape, want := datasets.Shape{Count: 1, Channels: 3, Height: 1, Width: 1}, []byte{25, 150, 255}
	a, err := NewAnimation(shape, 0, 1)
	datatest.Must(t, err)
	datatest.Must(t, a.Set(0, 0, batchOfLevels(shape, want)))
	frame := saveAndDecode(t, a).Image[0]
	var mean [3]float64
	for p := range 16 {
		r, g, b, _ := frame.At(8+p%4, 8+p/4).RGBA()
		for channel, value := range []uint32{r, g, b} {
			mean[channel] += float64(value>>8) / 16
		}
	}
	for channel := range mean {
		if math.Abs(mean[channel]-float64(want[channel])) > 2 {
			t.Errorf("got %v, want %v", mean, want)
		}
	}
}

func TestAnimationRefuses(t *testing.T) {
	for frames, want := range map[int]string{0: "at least 1", 10_000: "fewer", math.MaxInt: "fewer"} {
		_, err := NewAnimation(datasets.Shape{Count: 64, Channels: 1, Height: 28, Width: 28}, 0, frames)
		datatest.WantError(t, err, want)
	}
	one := datasets.Shape{Count: 1, Channels: 1, Height: 1, Width: 1}
	a, err := NewAnimation(one, 0, 1)
	datatest.Must(t, err)
	datatest.WantError(t, a.Set(1, 0, batchOf(one, []float32{0})), "no frame 1")
	datatest.WantError(t, a.Set(0, 1, batchOf(one, []float32{0})), "does not fit")
}
