package chart

import (
	"bytes"
	"encoding/xml"
	"image"
	"os"
	"path/filepath"
	"testing"
)

func TestAnyTextMakesWellFormedSVG(t *testing.T) {
	const text = "bell\a\x1b[2J<b>&\x00\uffff\xc3"
	for name, plot := range map[string]func(path string) error{
		"bars": func(path string) error { return Bars(path, text, text, []string{text, ""}, []float64{1, 2}) },
		"rows": func(path string) error { return Picture(path, image.NewGray(image.Rect(0, 0, 8, 8)), text) },
	} {
		path := filepath.Join(t.TempDir(), "plot.svg")
		if err := plot(path); err != nil {
			t.Fatal(err)
		}
		file, _ := os.ReadFile(path)
		if err := xml.Unmarshal(file, new(struct{})); err != nil || !bytes.Contains(file, []byte("&lt;b&gt;&amp;")) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
