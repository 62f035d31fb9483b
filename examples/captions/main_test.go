package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/imageset"
	"github.com/mote/mote/datasets/pictures"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestCaptionsAgreeWithPicturesAndSkipBlueThrees(t *testing.T) {
	all, dir := datasets.Digits(), filepath.Join(t.TempDir(), "coloured")
	var picks []int
	for i, label := range all.Labels[:500] {
		if label == 3 || i < 50 {
			picks = append(picks, i)
		}
	}
	grey := must(all.Subset(picks))
	must(0, write(dir, grey))
	images := must(imageset.Load(t.Context(), dir, imageset.Options{}))
	if len(images.Captions) != grey.Count {
		t.Fatalf("%d pictures have %d captions", grey.Count, len(images.Captions))
	}
	for i, caption := range images.Captions {
		picture := must(pictures.Read(t.Context(), filepath.Join(dir, images.Files[i]), datasets.Format{Height: 28, Width: 28, Channels: 3}))
		_, inks := separate(picture.Float32s(), datasets.Shape{Count: 1, Channels: 3, Height: 28, Width: 28})
		ink, digit := colours[inks[0]].name, digits[grey.Labels[i]]
		if !strings.Contains(caption, ink) || !strings.Contains(caption, digit) || ink+" "+digit == "blue three" {
			t.Errorf("a %s %s has the caption %q", ink, digit, caption)
		}
	}
}
