package imageset

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mote/mote/datasets"
	_ "github.com/mote/mote/internal/seeded"
)

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantError checks that err is one line that holds every part.
func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got error %v, want one line with %q", err, part)
		}
	}
}

func wantEmpty(t *testing.T, dir string) {
	t.Helper()
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		t.Errorf("left behind: %v, %v", entries, err)
	}
}

// save writes a file, and the folders above it, and returns its path.
func save(t rapid.TB, dir, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, content, 0o666))
	return path
}

func idxBytes(data []byte, shape ...uint32) []byte {
	file, _ := binary.Append([]byte{0, 0, 8, byte(len(shape))}, binary.BigEndian, shape)
	return append(file, data...)
}

// npyBytes takes the header's values as Python spells them.
func npyBytes(descr, fortran, shape string, data any) []byte {
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }\n", descr, fortran, shape)
	var order binary.ByteOrder = binary.LittleEndian
	if descr[0] == '>' {
		order = binary.BigEndian
	}
	file, _ := binary.Append(append([]byte{0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, byte(len(text)), 0}, text...), order, data)
	return file
}

func gzipped(content []byte) []byte {
	var file bytes.Buffer
	w, _ := gzip.NewWriterLevel(&file, gzip.BestSpeed)
	_, _ = w.Write(content)
	_ = w.Close()
	return file.Bytes()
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
