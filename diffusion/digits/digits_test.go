package digits

import (
	"io/fs"
	"testing"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/pictures"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/diffusion/evaluate"
	"github.com/mote/mote/internal/builtin"
	"github.com/mote/mote/kernels/cpu"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestItTakesAtMost3MB(t *testing.T) {
	var total int64
	err := fs.WalkDir(builtin.Files(), ".", func(_ string, entry fs.DirEntry, err error) error {
		total += must(entry.Info()).Size()
		return err
	})
	if err != nil || total > 3e6 {
		t.Errorf("it takes %d bytes (%v)", total, err)
	}
}

// The judge is the label of the nearest real digit. That needs no training, and it errs
// more often than a classifier does.
func TestSamplesReadAsAsked(t *testing.T) {
	device := must(cpu.New(cpu.Options{}))
	defer func() { _ = device.Close() }()
	samples, known := new(datasets.Images), datasets.Digits()
	if err := pictures.AppendFloats(samples, must(must(Model()).Sample(t.Context(), device, diffusion.SampleOptions{Count: 100, Guidance: new(Guidance)}))); err != nil {
		t.Fatal(err)
	}
	right := 0
	for i, nearest := range must(evaluate.Nearest(t.Context(), device, samples, known, nil)) {
		if known.Labels[nearest.Index] == i%10 {
			right++
		}
		if nearest.IsCopy() {
			t.Errorf("sample %d copies digit %d", i, nearest.Index)
		}
	}
	if right < 98 {
		t.Errorf("%d of 100 read as asked", right)
	}
}

func TestTheTrueClassGivesTheBestBound(t *testing.T) {
	device, m := must(cpu.New(cpu.Options{})), must(Model())
	defer func() { _ = device.Close() }()
	denoiser, images := must(diffusion.NewDenoiser(device, m, 0)), must(datasets.Digits().Subset([]int{0, 1, 2, 3}))
	defer denoiser.Close()
	var bounds []float64
	for _, labels := range [][]int{{0, 1, 2, 3}, {1, 0, 7, 4}} {
		images.Labels = labels
		bounds = append(bounds, must(evaluate.VariationalBound(t.Context(), denoiser, m.Schedule, images, evaluate.BoundOptions{Timesteps: 40})).Total.Mean)
	}
	if !(bounds[0] < bounds[1] && bounds[0] < 2.5) {
		t.Errorf("the true and false classes give %v bits per dimension", bounds)
	}
}
