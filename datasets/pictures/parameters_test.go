package pictures

import (
	"bytes"
	"fmt"
	"image/png"
	"os"
	"path/filepath"
	"testing"

	"github.com/mote/mote/datasets"
)

func TestAPNGHoldsItsParameters(t *testing.T) {
	o := Options{Bare: true, Parameters: func(first, count int) string { return fmt.Sprint("灯台\x00\n", first, count) }}
	for _, c := range []struct {
		out, file, text string
		count, width    int
	}{
		{"one.png", "one.png", "0 1", 1, 5},
		{"grid.png", "grid.png", "0 2", 2, 226},
		{"folder/", "folder/00001.png", "1 1", 2, 5},
	} {
		dir, shape := t.TempDir(), datasets.Shape{Count: c.count, Channels: 3, Height: 4, Width: 5}
		w, err := CreateWith(dir+"/"+c.out, shape, o)
		if err != nil || w.Write(batchOf(shape, make([]float32, c.count*60))) != nil || w.Commit() != nil {
			t.Fatalf("%s was not written: %v", c.out, err)
		}
		data, _ := os.ReadFile(filepath.Join(dir, c.file))
		picture, err := png.Decode(bytes.NewReader(data)) // It checks each chunk's length and CRC.
		if err != nil || picture.Bounds().Dx() != c.width {
			t.Fatalf("%s: %v, or another width than %d", c.out, err, c.width)
		}
		if !bytes.Contains(data, []byte("iTXtparameters\x00\x00\x00\x00\x00灯台\uFFFD\n"+c.text)) {
			t.Errorf("%s lacks its text", c.out)
		}
	}
}
