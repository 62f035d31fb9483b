package main

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	files, err := generate("..")
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range files {
		if got, err := os.ReadFile(filepath.Join("..", name)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is out of date: run make generate", name)
		}
	}
}

// Emulation would not show a use of R18, which macOS and Windows overwrite.
func TestNEONLeavesReservedRegistersAlone(t *testing.T) {
	text, err := os.ReadFile("../gen_neon_arm64.s")
	if err != nil {
		t.Fatal(err)
	}
	if name := regexp.MustCompile(`\b[Rx](18|2[7-9]|3[01])\b`).Find(text); name != nil {
		t.Errorf("%s is used", name)
	}
}

// Output i of a scheme must take tap k times exactly the pixel under it.
func TestSchemesConvolve(t *testing.T) {
	under := map[string]func(i, k int) int{
		"Same": func(i, k int) int { return i + k },
		"Wide": func(i, k int) int { return i + k },
		"Up":   func(i, k int) int { return (i + k + 1) / 2 },
		"Down": func(i, k int) int { return 2*i + k },
	}
	for _, s := range schemes {
		for i, output := range s.output {
			for k := range 3 {
				for pixel := range s.input[0] {
					got, want := 0.0, 0.0
					for point, c := range output {
						got += c * s.filter[point][k] * s.input[point][pixel]
					}
					if pixel == under[s.name](i, k) {
						want = 1
					}
					if !(math.Abs(got-want) < 1e-12) {
						t.Errorf("%s: output %d takes tap %d times pixel %d %g times", s.name, i, k, pixel, got)
					}
				}
			}
		}
	}
}
