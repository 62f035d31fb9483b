package pictures

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"codeberg.org/sbinet/npyio/npy"
	"pgregory.net/rapid"

	"github.com/mote/mote/datasets"

	"github.com/mote/mote/datasets/internal/datatest"
)

func readBytes(t rapid.TB, path string) *bytes.Reader {
	t.Helper()
	content, err := os.ReadFile(path)
	datatest.Must(t, err)
	return bytes.NewReader(content)
}

func readPNG(t rapid.TB, path string) image.Image {
	t.Helper()
	picture, err := png.Decode(readBytes(t, path))
	datatest.Must(t, err)
	return picture
}

// writeLevels writes images in batches, which it wipes after use.
func writeLevels(t rapid.TB, path string, s datasets.Shape, levels []byte, batch int) {
	t.Helper()
	w, err := Create(path, s, 0)
	datatest.Must(t, err)
	defer func() { _ = w.Close() }()
	size := len(levels) / s.Count
	for part := range slices.Chunk(levels, batch*size) {
		images := batchOfLevels(datasets.Shape{Count: len(part) / size, Channels: s.Channels, Height: s.Height, Width: s.Width}, part)
		datatest.Must(t, w.Write(images))
		images.Zero()
	}
	datatest.Must(t, w.Commit())
}

// wantImage checks that image i fills an area of the picture.
func wantImage(t rapid.TB, picture image.Image, area image.Rectangle, s datasets.Shape, levels []byte, i int) {
	t.Helper()
	for p := range s.Height * s.Width {
		level := func(channel int) uint8 { return levels[(i*s.Channels+channel%s.Channels)*s.Height*s.Width+p] }
		want := color.NRGBA{level(0), level(1), level(2), 255}
		if s.Channels == 4 {
			want.A = level(3)
		}
		scale := area.Dx() / s.Width
		for _, within := range []int{0, scale - 1} {
			x, y := area.Min.X+p%s.Width*scale+within, area.Min.Y+p/s.Width*scale+within
			if got := color.NRGBAModel.Convert(picture.At(x, y)); got != want {
				t.Fatalf("image %d at (%d, %d): got %v, want %v", i, x, y, got, want)
			}
		}
	}
}

func TestFoldersAndArraysKeepEveryValue(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		s, levels := drawImages(t)
		batch := rapid.IntRange(1, 5).Draw(t, "batch")
		dir := filepath.Join(root, "new")
		datatest.Must(t, os.RemoveAll(dir))

		writeLevels(t, dir+"/singles/", s, levels, batch)
		for i := range s.Count {
			picture := readPNG(t, fmt.Sprintf("%s/singles/%05d.png", dir, i))
			wantImage(t, picture, picture.Bounds(), s, levels, i)
		}
		if entries, _ := os.ReadDir(dir + "/singles"); len(entries) != s.Count {
			t.Fatalf("the folder holds %v", entries)
		}

		writeLevels(t, dir+"/x.NPY", s, levels, batch)
		r, err := npy.NewReader(readBytes(t, dir+"/x.NPY"))
		datatest.Must(t, err)
		var values []float32
		datatest.Must(t, r.Read(&values))
		if want := batchOfLevels(s, levels); !slices.Equal(r.Header.Descr.Shape, want.Shape()) || !slices.Equal(values, want.Float32s()) {
			t.Fatalf("got %v %v", r.Header, values)
		}
	})
}

func TestGridPlacesEveryImage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, levels := drawImages(t)
		columns := rapid.IntRange(1, s.Count).Draw(t, "columns")
		picture, err := Grid(batchOfLevels(s, levels), columns)
		datatest.Must(t, err)
		rows := int(math.Ceil(float64(s.Count) / float64(columns)))
		step := image.Pt((picture.Bounds().Dx()-2)/columns, (picture.Bounds().Dy()-2)/rows)
		for i := range s.Count {
			area := image.Rect(2, 2, step.X, step.Y).Add(image.Pt(i%columns*step.X, i/columns*step.Y))
			wantImage(t, picture, area, s, levels, i)
		}
	})
}

func TestGridFileReplacesTheOldOne(t *testing.T) {
	s, levels := datasets.Shape{Count: 64, Channels: 1, Height: 28, Width: 28}, datasets.Digits().Pixels[:64*28*28]
	path := datatest.Save(t, t.TempDir(), "grid.PNG", []byte("old"))
	writeLevels(t, path, s, levels, 7)
	picture := readPNG(t, path)
	if size := picture.Bounds().Size(); size != image.Pt(914, 914) {
		t.Fatalf("the grid is %v, want 8×8 cells enlarged 4 times", size)
	}
	wantImage(t, picture, image.Rect(800, 800, 912, 912), s, levels, 63)
}

func TestGridReadsATransposedView(t *testing.T) {
	batch := batchOfLevels(datasets.Shape{Count: 1, Channels: 1, Height: 2, Width: 2}, []byte{1, 2, 3, 4})
	datatest.Must(t, batch.T(0, 1, 3, 2))
	picture, err := Grid(batch, 0)
	datatest.Must(t, err)
	wantImage(t, picture, picture.Bounds().Inset(2), datasets.Shape{Count: 1, Channels: 1, Height: 2, Width: 2}, []byte{1, 3, 2, 4}, 0)
}

func TestToByte(t *testing.T) {
	for x, want := range map[float32]uint8{-7: 0, -1: 0, -0.5: 64, 0: 128, 0.5: 191, 1: 255, 7: 255} {
		if got := toByte(x); got != want {
			t.Errorf("%v: got %d, want %d", x, got, want)
		}
	}
}

func TestFailureLeavesNothing(t *testing.T) {
	one := datasets.Shape{Count: 1, Channels: 1, Height: 1, Width: 1}
	for _, name := range []string{"a/b/grid.png", "a/b/x.npy", "a/b/", ""} {
		for want, fail := range map[string]func(Writer) error{
			"closed":            func(w Writer) error { _ = w.Close(); return w.Commit() },
			"only 1 of 2":       func(w Writer) error { return w.Commit() },
			"image 1 holds NaN": func(w Writer) error { return w.Write(batchOf(one, []float32{float32(math.NaN())})) },
			"does not fit": func(w Writer) error {
				return w.Write(batchOf(datasets.Shape{Count: 2, Channels: 1, Height: 1, Width: 1}, []float32{0, 0}))
			},
			"batch has shape": func(w Writer) error {
				return w.Write(batchOf(datasets.Shape{Count: 1, Channels: 1, Height: 1, Width: 2}, []float32{0, 0}))
			},
			"float32 tensor": func(w Writer) error { return w.Write(nil) },
		} {
			dir := t.TempDir()
			w, err := Create(dir+"/"+name, datasets.Shape{Count: 2, Channels: 1, Height: 1, Width: 1}, 0)
			datatest.Must(t, err)
			datatest.Must(t, w.Write(batchOf(one, []float32{0})))
			datatest.WantError(t, fail(w), want)
			datatest.WantError(t, w.Commit(), want)
			datatest.WantEmpty(t, dir)
		}
	}
}

func TestCreateRefuses(t *testing.T) {
	dir := t.TempDir()
	for _, test := range []struct {
		name  string
		shape datasets.Shape
		want  string
	}{
		{"new/x.png", datasets.Shape{Count: 50_000, Channels: 1, Height: 28, Width: 28}, "DIR/"},
		{"new/x.png", datasets.Shape{Count: math.MaxInt, Channels: 1, Height: 28, Width: 28}, "DIR/"},
		{"new/x.png", datasets.Shape{Count: 1, Channels: 2, Height: 28, Width: 28}, "not 2"},
		{"new/", datasets.Shape{Count: 1, Channels: 5, Height: 28, Width: 28}, "not 5"},
		{"new/x.npy", datasets.Shape{Count: 0, Channels: 1, Height: 28, Width: 28}, "at least 1"},
		{"new/x.jpg", datasets.Shape{Count: 1, Channels: 1, Height: 28, Width: 28}, ".png"},
	} {
		_, err := Create(dir+"/"+test.name, test.shape, 0)
		datatest.WantError(t, err, dir, test.want)
		if errors.Is(err, datasets.ErrFormat) != (test.name == "new/x.jpg") {
			t.Errorf("%s: got %v", test.name, err)
		}
		datatest.WantEmpty(t, dir)
	}
}

func TestFolderIsNotShared(t *testing.T) {
	dir, one := t.TempDir(), datasets.Shape{Count: 1, Channels: 1, Height: 1, Width: 1}
	slower, err := Create(dir, one, 0)
	datatest.Must(t, err)
	datatest.Must(t, slower.Write(batchOfLevels(one, []byte{1})))
	writeLevels(t, dir, one, []byte{2}, 1)
	datatest.WantError(t, slower.Commit(), "earlier run")
	_, err = Create(dir, one, 0)
	datatest.WantError(t, err, "earlier run", "00000.png")
	wantImage(t, readPNG(t, filepath.Join(dir, "00000.png")), image.Rect(0, 0, 1, 1), one, []byte{2}, 0)
}
