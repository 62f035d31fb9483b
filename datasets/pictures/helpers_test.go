package pictures

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gorgonia.org/tensor"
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
