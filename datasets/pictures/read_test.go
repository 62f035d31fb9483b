package pictures

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"math"
	"slices"
	"testing"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/decode"
	"github.com/mote/mote/datasets/internal/input"

	"github.com/mote/mote/datasets/internal/datatest"
)

func TestReadPicture(t *testing.T) {
	path := datatest.Save(t, t.TempDir(), "picture", pngOf(decode.AsPicture([]byte{255, 0, 0, 255, 255, 0}, datasets.Format{Height: 1, Width: 2, Channels: 3})))
	for format, want := range map[datasets.Format][]float32{
		{}:            {1, 1, -1, 1, -1, -1},
		{Channels: 4}: {1, 1, -1, 1, -1, -1, 1, 1},
		{Channels: 1}: {float32(76)/127.5 - 1, float32(226)/127.5 - 1},
	} {
		got, err := Read(t.Context(), path, format)
		datatest.Must(t, err)
		if !slices.Equal(got.Shape(), []int{1, len(want) / 2, 1, 2}) || !slices.EqualFunc(got.Float32s(), want, func(a, b float32) bool { return max(a-b, b-a) < 1e-6 }) {
			t.Errorf("%+v: got %v %v", format, got.Shape(), got.Float32s())
		}
	}
	_, err := Read(t.Context(), path, datasets.Format{Channels: 2})
	datatest.WantError(t, err, path, "2 channels")
}

func TestAMaskOfZerosAndOnes(t *testing.T) {
	bounds := image.Rect(0, 0, 2, 1)
	for _, mask := range []image.Image{&image.Gray{Pix: []uint8{0, 1}, Stride: 2, Rect: bounds}, &image.Gray16{Pix: []uint8{0, 0, 0, 1}, Stride: 4, Rect: bounds}} {
		got, err := ReadMask(t.Context(), datatest.Save(t, t.TempDir(), "mask.png", pngOf(mask)), 1, 2)
		if err != nil || !slices.Equal(got.Float32s(), []float32{0, 1}) {
			t.Errorf("%T: got %v, %v", mask, got, err)
		}
	}
}

func TestReadMask(t *testing.T) {
	for _, colours := range [][2]color.Color{{color.White, color.Black}, {color.Transparent, color.Black}, {color.White, color.Transparent}} {
		mask := image.NewNRGBA(image.Rect(0, 0, 2, 1))
		mask.Set(0, 0, colours[0])
		mask.Set(1, 0, colours[1])
		got, err := ReadMask(t.Context(), datatest.Save(t, t.TempDir(), "mask.png", pngOf(mask)), 1, 2)
		if err != nil || !slices.Equal(got.Float32s(), []float32{1, 0}) {
			t.Errorf("%v: got %v, %v", colours, got, err)
		}
	}
}

func TestReadFloats(t *testing.T) {
	dir := t.TempDir()
	got, err := ReadFloats(datatest.Save(t, dir, "x.npy", datatest.NPY(">f8", "True", "(2, 3)", []float64{1, 4, 2, 5, 3, 6.5})))
	datatest.Must(t, err)
	if !slices.Equal(got.Shape(), []int{2, 3}) || !slices.Equal(got.Float32s(), []float32{1, 2, 3, 4, 5, 6.5}) {
		t.Errorf("got %v", got)
	}
	for want, file := range map[string][]byte{
		"element 1 is NaN":    datatest.NPY("<f8", "False", "(2,)", []float64{0, math.NaN()}),
		"element 0 is 1e+300": datatest.NPY("<f8", "False", "(1,)", []float64{1e300}),
		"not float32":         datatest.NPY("<i4", "False", "(1,)", []int32{1}),
		"empty":               datatest.NPY("<f4", "False", "(0, 4)", []float32{}),
		"not a .npy":          []byte("\x00\x00\x08\x01\x00\x00\x00\x01\x07"),
	} {
		_, err := ReadFloats(datatest.Save(t, dir, "x.npy", file))
		datatest.WantError(t, err, "x.npy", want)
	}
}

func pngOf(picture image.Image) []byte {
	var file bytes.Buffer
	_ = png.Encode(&file, picture)
	return file.Bytes()
}

func FuzzFloats(f *testing.F) {
	f.Add(datatest.NPY(">f4", "False", "(3, 1)", []float32{3, 0, 1}))
	f.Add(datatest.NPY("<f8", "True", "()", []float64{1}))
	f.Fuzz(func(t *testing.T, file []byte) { _, _ = input.Decode(t.Context(), file, decodeFloats) })
}
