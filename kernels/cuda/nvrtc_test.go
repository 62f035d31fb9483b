//go:build gpu

package cuda

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cuda/internal/driver"
	"github.com/mote/mote/kernels/cuda/internal/source"
)

// recorder is a device that only notes the kernels of a program.
type recorder struct {
	kernels.Device
	cases []conformance.Case
}

func (*recorder) Traits() kernels.Traits                  { return kernels.Traits{} }
func (*recorder) Alloc(words int) (kernels.Buffer, error) { return &buffer{words: words}, nil }

func (r *recorder) Compile(calls []kernels.Call) (kernels.Program, error) {
	for _, call := range calls {
		r.cases = append(r.cases, conformance.Case{Kernel: call.Kernel})
	}
	return nil, kernels.ErrForeign
}

// hotKernels returns those of a training step of the benchmarked models.
func hotKernels() []conformance.Case {
	r := new(recorder)
	for _, name := range []string{"mnist-small", "cifar-ddpm"} {
		c, recipe := must(diffusion.ReadUNetConfig("../../bench/models/"+name+".json")), diffusion.DefaultRecipe()
		images := &datasets.Images{Count: 1, Height: c.SampleSize.Height, Width: c.SampleSize.Width, Channels: c.InChannels}
		images.Pixels, recipe.UNet = make([]uint8, images.Height*images.Width*images.Channels), &c
		_, _ = diffusion.NewTrainer(r, images, recipe)
	}
	return r.cases
}

func realNVRTC(t *testing.T) *driver.NVRTC {
	path := os.Getenv("MOTE_REAL_NVRTC")
	if path == "" {
		t.Skip("MOTE_REAL_NVRTC names no library")
	}
	return must(driver.OpenNVRTC(path))
}

func TestKernelsCompileWithoutSpills(t *testing.T) {
	nvrtc, hot := realNVRTC(t), hotKernels()
	if len(hot) < 400 {
		t.Fatalf("two training steps made only %d calls", len(hot))
	}
	for architecture, target := range map[int]source.Target{
		75: {Architecture: 75, Processors: 40, SharedBytes: 64 << 10},
		80: {Architecture: 80, Processors: 108, SharedBytes: 163 << 10, Precision: kernels.TF32},
		90: {Architecture: 90, Processors: 132, SharedBytes: 227 << 10, Precision: kernels.TF32},
	} {
		distinct := map[string]source.Launch{}
		for _, l := range launchesOf(target, hot) {
			distinct[l.Source] = l
		}
		all := slices.Collect(maps.Values(distinct))
		// The table adds the kernels that those steps lack.
		for _, l := range launchesOf(target, conformance.Table()) {
			if !slices.ContainsFunc(all, func(other source.Launch) bool { return other.Name == l.Name }) {
				all = append(all, l)
			}
		}
		var group errgroup.Group
		group.SetLimit(runtime.GOMAXPROCS(0))
		for _, l := range all {
			group.Go(func() error {
				_, log, err := nvrtc.Compile(l.Source, architecture, "--ptxas-options=-v")
				// sinf keeps an array for huge angles.
				if !strings.Contains(log, " 0 bytes spill stores") || l.Name != "mote_sinusoid" && !strings.Contains(log, " 0 bytes stack frame") {
					t.Errorf("sm_%d, %s:\n%s\n%s", architecture, l.Name, l.Source[strings.LastIndex(l.Source, "struct S {"):], cmp.Or(err, fmt.Errorf("%s", log)))
				}
				return err
			})
		}
		check(t, group.Wait())
		t.Logf("sm_%d: %d kernels", architecture, len(all))
	}
}
