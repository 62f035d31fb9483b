package diffusion

import (
	"strings"
	"testing"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/nn"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func open(t *testing.T, options cpu.Options) kernels.Device {
	d := must(cpu.New(options))
	t.Cleanup(func() { check(t, d.Close()) })
	return d
}

// halves is 8×4 images in two classes: the top half white, or the bottom half.
func halves() *datasets.Images {
	images := &datasets.Images{Count: 10, Height: 8, Width: 4, Channels: 1, Classes: 2}
	for i := range images.Count {
		images.Labels = append(images.Labels, i%2)
		for pixel := range 32 {
			images.Pixels = append(images.Pixels, []uint8{255 - uint8(i), uint8(i)}[(pixel/16+i)%2])
		}
	}
	return images
}

func tinyRecipe(steps int) Recipe {
	c := sizedUNet(nn.Size{Height: 16, Width: 8}, 1)
	c.SampleSize, c.Widths, c.HeadSize, c.Groups, c.ClassEmbeddings = nn.Size{}, []int{16, 16}, 8, 4, 3
	r := DefaultRecipe()
	r.UNet, r.Batch, r.Budget = &c, 7, Budget{Steps: steps}
	return r
}
