package evaluate

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %.9g, want %.9g ± %.2g", what, got, want, tolerance)
	}
}

func open(t *testing.T) kernels.Device {
	d := must(cpu.New(cpu.Options{Threads: 1}))
	t.Cleanup(func() { _ = d.Close() })
	return d
}

// gaussian returns 4×4 images whose values are independent normals of mean 0.
func gaussian(count int, sd float64, seed uint64) *datasets.Images {
	images, random := &datasets.Images{Count: count, Height: 4, Width: 4, Channels: 1}, rand.New(rand.NewPCG(seed, 0))
	for range count * images.ImageSize() {
		images.Pixels = append(images.Pixels, uint8(min(max(math.Round(127.5*(1+sd*random.NormFloat64())), 0), 255)))
	}
	return images
}

func span(from, to int) (indices []int) {
	for i := from; i < to; i++ {
		indices = append(indices, i)
	}
	return indices
}
