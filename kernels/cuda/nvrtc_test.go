//go:build gpu

package cuda

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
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
	"github.com/mote/mote/kernels/lanes"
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

// A state of one word and then 600 is the smallest known to make NVRTC put lane[0] at the state's last word.
func TestNVRTCDoesNotMisplaceTheFirstWord(t *testing.T) {
	const firstWord, lastWord = 8, 607
	nvrtc, p := realNVRTC(t), lanes.NewBuilder(1, false).Finish()
	p.Memory, p.State = source.MostLocalWords+1, []int{0}
	for word := firstWord; word <= lastWord; word++ {
		p.State = append(p.State, word)
	}
	const opening = "void step(L& lane) {\n"
	text := source.Lanes(p, true, 1, source.LaneOperands{}).Begin[0].Source
	text = strings.Replace(text, opening, opening+"lane[0] = 3 * lane[0] + *lane.row(0, 1);\n", 1)
	cubin, _, err := nvrtc.Compile(text, 90, "-lineinfo") // which puts the PTX in the cubin
	check(t, err)
	first := func(pattern string) string {
		if match := regexp.MustCompile(pattern).FindSubmatch(cubin); match != nil {
			return string(match[1])
		}
		return "nothing"
	}
	result := first(`fma\.rn\.f64\s+(%fd\d+),`)
	stored := first(`st\.[a-z.]*f64\s+\[(%rd\d+)\], ` + result + `;`)
	offset := first(fmt.Sprintf(`mul\.lo\.s64\s+(%%rd\d+), %%rd\d+, %d;`, 8*lastWord))
	if stored == "nothing" || stored == first(`add\.s64\s+(%rd\d+), %rd\d+, `+offset+`;`) {
		t.Errorf("the step stores %s at %s, which should be word 0 and not word %d", result, stored, lastWord)
	}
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
