package main

import (
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mote/mote/datasets"
)

// saveSmallDigit saves digit i at a quarter of its side.
func saveSmallDigit(t *testing.T, digits *datasets.Images, i int, folder string) {
	picture := image.NewGray(image.Rect(0, 0, 7, 7))
	for at, level := range digits.Pixels[i*28*28:][:28*28] {
		picture.Pix[at/28/4*7+at%28/4] += level / 16
	}
	check(t, os.MkdirAll(folder, 0o777))
	file, err := os.Create(filepath.Join(folder, fmt.Sprint(i, ".png")))
	check(t, err)
	check(t, png.Encode(file, picture))
	check(t, file.Close())
}

func TestRareClassesLeaveBlobsBelowRealImages(t *testing.T) {
	dir, digits := t.TempDir(), datasets.Digits()
	for i := range 300 {
		class := fmt.Sprint("common", digits.Labels[i]%3)
		if i < 18 { // twelve classes of one or two pictures
			class = fmt.Sprint("a", i%12)
		}
		saveSmallDigit(t, digits, i, filepath.Join(dir, "data", class))
	}
	mote := func(args ...string) []byte {
		command := exec.CommandContext(t.Context(), "mote", append(args, "--json", "--threads", "1")...)
		command.Dir, command.Env = dir, append(os.Environ(), "MOTE_CACHE="+dir)
		out, err := command.Output()
		check(t, err)
		return out
	}
	mote("train", "--data", "data", "--steps", "10", "--batch", "8")
	mote("sample", "--n", "150", "--steps", "3", "--out", "blobs.npy")
	mote("eval", "--only", "nearest", "--steps", "1", "--class", "a11") // no image of this class is held out
	for _, flags := range [][]string{{"--steps", "3", "--n", "10"}, {"--steps", "3"}, {"mote-run", "--images", "blobs.npy"}} {
		type scores struct{ Frechet, Kernel float64 }
		var got struct {
			Samples    scores
			HeldOut    scores `json:"held_out"`
			Training   int    `json:"training_images"`
			References int    `json:"reference_images"`
		}
		check(t, json.Unmarshal(mote(append([]string{"eval", "--only", "quality"}, flags...)...), &got))
		least := got.Training
		if slices.Contains(flags, "--images") { // rare classes with no held-out image are passed over
			least -= 18
		}
		if got.References < least || !(got.Samples.Frechet > 2*got.HeldOut.Frechet && got.Samples.Kernel > got.HeldOut.Kernel+0.5) {
			t.Errorf("%v gives %+v", flags, got)
		}
	}
}
