package imageset

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/input"
	"github.com/mote/mote/datasets/internal/ndarray"

	"github.com/mote/mote/datasets/internal/datatest"
)

func TestDigits(t *testing.T) {
	im, err := Load(t.Context(), "", Options{})
	datatest.Must(t, err)
	datatest.Must(t, im.Check())
	// The same selection from the training set, made with NumPy.
	const want = "7555e068912246b163a346f8ffe84bafc35b240ded41b299bd7fb16c5e5a146a"
	if got := fmt.Sprintf("%x", sha256.Sum256(im.Pixels)); got != want || im.Count != 10_000 || im.Labels[9_997] != 7 {
		t.Errorf("got %d digits with checksum %s", im.Count, got)
	}
}

func TestLoadFindsTheUsualNames(t *testing.T) {
	for _, names := range [][2]string{
		{"train-images-idx3-ubyte", "train-labels-idx1-ubyte.gz"},
		{"TRAIN-IMAGES.IDX3-UBYTE.GZ", "Train-Labels.idx1-ubyte"},
		{"MNIST/raw/train-images-idx3-ubyte.gz", "MNIST/raw/train-labels-idx1-ubyte"},
		{"emnist-digits-train-images-idx3-ubyte", "emnist-digits-train-labels-idx1-ubyte"},
		{"train-images-idx3-ubyte/train-images.idx3-ubyte", "train-labels-idx1-ubyte/train-labels.idx1-ubyte"},
	} {
		dir := t.TempDir()
		file := datatest.Save(t, dir, names[0], datatest.Gzipped(tinyImages))
		datatest.Save(t, dir, names[1], tinyLabels)
		datatest.Save(t, filepath.Dir(file), strings.TrimSuffix(filepath.Base(file), ".gz")+".gz", tinyImages) // a second copy is no ambiguity
		for _, decoy := range []string{"t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte", "._train-images-idx3-ubyte"} {
			datatest.Save(t, dir, decoy, []byte("unread"))
		}
		for _, source := range []string{dir, file} {
			if im, err := Load(t.Context(), source, Options{}); err != nil || !reflect.DeepEqual(*im, tiny) {
				t.Errorf("%s: got %+v, %v", source, im, err)
			}
		}
	}
}

func TestLoadFolders(t *testing.T) {
	dir := t.TempDir()
	datatest.Save(t, dir, "cats/1.png", nil)
	_, err := Load(t.Context(), dir, Options{})
	datatest.WantError(t, err, dir, "1.png", "empty")

	datatest.Save(t, dir, "t10k-images-idx3-ubyte", tinyImages)
	if im, err := Load(t.Context(), dir, Options{}); err != nil || im.Labels != nil || im.Classes != 0 {
		t.Errorf("a lone test split: got %+v, %v", im, err)
	}

	first := datatest.Save(t, dir, "MNIST/raw/train-images-idx3-ubyte", tinyImages)
	second := datatest.Save(t, dir, "KMNIST/raw/train-images-idx3-ubyte", tinyImages)
	_, err = Load(t.Context(), dir, Options{})
	datatest.WantError(t, err, "several", first, second)

	_, err = Load(t.Context(), filepath.Join(dir, "cifar10"), Options{})
	datatest.WantError(t, err, "cifar10", "the sources are")
}

func TestLoadNPYInEitherOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, pixels := drawImages(t)
		n, h, w, c := s.Count, s.Height, s.Width, s.Channels
		fortran := make([]byte, len(pixels))
		for i, pixel := range pixels {
			fortran[i/c/w/h+n*(i/c/w%h+h*(i/c%w+w*(i%c)))] = pixel
		}
		shape := fmt.Sprintf("(%d, %d, %d, %d)", n, h, w, c)
		want := &datasets.Images{Count: n, Height: h, Width: w, Channels: c, Pixels: pixels}
		for _, file := range [][]byte{datatest.NPY("|u1", "False", shape, pixels), datatest.Gzipped(datatest.NPY("|u1", "True", shape, fortran))} {
			if im, err := input.Decode(t.Context(), file, decodeImages); err != nil || !reflect.DeepEqual(im, want) {
				t.Fatalf("got %+v, %v", im, err)
			}
		}
	})
}

func TestLoadRefusesBadFiles(t *testing.T) {
	badCRC := datatest.Gzipped(tinyImages)
	badCRC[len(badCRC)-6]++
	for _, test := range []struct {
		want string
		file []byte
	}{
		{"empty", nil},
		{"not an IDX or .npy", []byte("<html>")},
		{"header is corrupt", []byte{0, 0, 1, 3}},
		{"goes on after", append(slices.Clone(tinyImages), 0)},
		{"corrupt", append(datatest.Gzipped(tinyImages), "trailing garbage"...)},
		{"checksum", badCRC},
		{"no images", idxBytes(nil, 0, 28, 28)},
		{"looks like labels", tinyLabels},
		{"promises 1.6 TB", idxBytes(nil, 2e9, 28, 28)},
		{"needs 3.1 PB of memory", datatest.Gzipped(idxBytes(nil, 2e9, 28, 28_000))},
		{"no file can hold", idxBytes(nil, 1<<16, 1<<16, 1<<16, 1<<16)},
		{"header is corrupt", datatest.NPY("|u1", "False", "(99999999999999999999, 1, 1)", []byte{})},
		{"header is corrupt", datatest.NPY("|u1", "False", "(-1, 1, 1)", []byte{})},
		{"header is corrupt", []byte(ndarray.NPYMagic + "\x02\x00\xff\xff\xff\xff")},
		{"astype(np.uint8)", datatest.NPY("<f4", "False", "(1, 1, 1)", []float32{1})},
		{"transpose(0, 2, 3, 1)", datatest.NPY("|u1", "False", "(9, 3, 32, 32)", []byte{})},
		{"reshape", datatest.NPY("|u1", "False", "(9, 784)", []byte{})},
		{"objects", datatest.NPY("|O", "False", "(9,)", []byte{})},
	} {
		path := datatest.Save(t, t.TempDir(), "data", test.file)
		_, err := Load(t.Context(), path, Options{})
		datatest.WantError(t, err, path, test.want)
	}
}

func TestLoadRefusesEveryTruncation(t *testing.T) {
	dir := t.TempDir()
	for _, file := range [][]byte{tinyImages, datatest.Gzipped(tinyImages), datatest.NPY("|u1", "False", "(3, 1, 2)", tiny.Pixels)} {
		for size := range file {
			path := datatest.Save(t, dir, "data", file[:size])
			_, err := Load(t.Context(), path, Options{})
			datatest.WantError(t, err, path)
			if size >= len(ndarray.NPYMagic) {
				datatest.WantError(t, err, "truncated")
			}
		}
	}
}

func TestMemoryFollowsTheFileNotItsHeader(t *testing.T) {
	claim := idxBytes(nil, 100, 1000, 1000)
	for _, file := range [][]byte{claim, datatest.Gzipped(claim)} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := input.Decode(t.Context(), file, decodeImages)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; err == nil || used > 1e6 {
			t.Errorf("allocated %d bytes, error %v", used, err)
		}
	}
}

func TestLoadStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	file := datatest.Save(t, t.TempDir(), "train-images-idx3-ubyte", tinyImages)
	for _, source := range []string{file, filepath.Dir(file)} {
		if _, err := Load(ctx, source, Options{}); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", source, err)
		}
	}
}

func TestAbsolute(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	datatest.Must(t, os.Mkdir("mnist", 0o777)) // as a run's folder of that name would be
	for source, want := range map[string]string{"": "", "mnist": "mnist", "a.npy": filepath.Join(dir, "a.npy")} {
		if got, err := Absolute(t.Context(), source); err != nil || got != want {
			t.Errorf("%q: got %q, %v", source, got, err)
		}
	}
}

func TestEMNISTIsUpright(t *testing.T) {
	path := datatest.Save(t, t.TempDir(), "emnist-letters-train-images-idx3-ubyte", idxBytes([]byte{1, 2, 3, 4}, 1, 2, 2))
	for legacy, want := range map[bool]string{false: "\x01\x03\x02\x04", true: "\x01\x02\x03\x04"} {
		if im, err := Load(t.Context(), path, Options{Legacy: legacy}); err != nil || string(im.Pixels) != want {
			t.Errorf("got %+v, %v", im, err)
		}
	}
}
