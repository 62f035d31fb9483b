//go:build gpu

package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/checkup"
	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cuda/internal/driver"
	"github.com/mote/mote/kernels/cuda/internal/source"
)

// The stand-in stops at PTX. These tests go on to machine code.

// recorder is a device that only notes the programs that it is given.
type recorder struct {
	kernels.Device
	traits   kernels.Traits
	programs [][]kernels.Call
	words    int // allocated
}

func (r *recorder) Traits() kernels.Traits { return r.traits }

func (r *recorder) Alloc(words int) (kernels.Buffer, error) {
	r.words += words
	return &buffer{words: words}, nil
}

func (r *recorder) Compile(calls []kernels.Call) (kernels.Program, error) {
	r.programs = append(r.programs, calls)
	return nil, kernels.ErrForeign
}

// trainingSteps returns those of the benchmarked models.
func trainingSteps(t *testing.T) [][]kernels.Call {
	r := new(recorder)
	for name, shape := range map[string][2]int{"mnist-small": {28, 1}, "cifar-ddpm": {32, 3}, "dit-mnist": {28, 1}} {
		side, channels, recipe := shape[0], shape[1], diffusion.DefaultRecipe()
		recipe.Network = must(diffusion.ReadConfig("../../bench/models/" + name + ".json"))
		images := &datasets.Images{Count: 1, Height: side, Width: side, Channels: channels, Labels: []int{0}, Classes: 10}
		images.Pixels = make([]uint8, side*side*channels)
		if _, err := diffusion.NewTrainer(r, images, recipe); !errors.Is(err, kernels.ErrForeign) {
			t.Fatalf("%s was not compiled: %v", name, err)
		}
	}
	slices.SortFunc(r.programs, func(a, b []kernels.Call) int { return len(a) - len(b) })
	t.Logf("the steps have %d, %d and %d calls", len(r.programs[0]), len(r.programs[1]), len(r.programs[2]))
	return r.programs
}

func realNVRTC(t *testing.T) *driver.NVRTC {
	path := os.Getenv("MOTE_REAL_NVRTC")
	if path == "" {
		t.Skip("MOTE_REAL_NVRTC names no library")
	}
	return must(driver.OpenNVRTC(path))
}

func TestManyCompilesAtOnceShareCopiesOfNVRTC(t *testing.T) {
	nvrtc, cubins := realNVRTC(t), make([]string, 12)
	var group errgroup.Group
	for i := range cubins {
		group.Go(func() error {
			cubin, _, err := nvrtc.Compile(kernelOf("*out = pow(*out, sin(out[me]));"), 80)
			cubins[i] = string(cubin)
			return err
		})
	}
	check(t, group.Wait())
	if len(slices.Compact(cubins)) != 1 {
		t.Error("the compiles gave different kernels")
	}
	if !strings.Contains(string(must(os.ReadFile("/proc/self/maps"))), "memfd:nvrtc") {
		t.Skip("no copy was loaded")
	}
}

// assemble fails if ptxas refuses a kernel, or gives a thread more stack than that, for spills and arrays together.
func assemble(t *testing.T, architecture int, sources []string, mostStackBytes int) {
	nvrtc, stack := realNVRTC(t), regexp.MustCompile(`(\d+) bytes stack frame`)
	parallel.Each(len(sources), func(i int) {
		_, log, err := nvrtc.Compile(sources[i], architecture, "--ptxas-options=-v")
		match := stack.FindStringSubmatch(log)
		if err != nil || match == nil || must(strconv.Atoi(match[1])) > mostStackBytes {
			t.Errorf("%s\n%v", sources[i][strings.LastIndex(sources[i], "struct S {"):], cmp.Or(err, fmt.Errorf("%s", log)))
		}
	})
	t.Logf("%d kernels", len(sources))
}

// sourcesOf returns each source once, with those of a kind together.
func sourcesOf(launches []source.Launch) (sources []string) {
	for _, l := range slices.SortedStableFunc(slices.Values(launches), func(a, b source.Launch) int { return strings.Compare(a.Name, b.Name) }) {
		if !slices.Contains(sources, l.Source) {
			sources = append(sources, l.Source)
		}
	}
	return sources
}

func TestNetworksHardlySpill(t *testing.T) {
	steps := trainingSteps(t)
	for i, v := range wantedVariants() {
		t.Run(v.String(), func(t *testing.T) {
			v.become(t)
			target := open(t, v.options()).target
			var all []source.Launch
			for _, calls := range steps {
				launches, _, err := source.Lower(target, calls)
				all = append(all, slices.Concat(must(launches, err)...)...)
			}
			assemble(t, v.architecture, share(sourcesOf(all), 2*len(variants), 2*i), 128)
		})
	}
}

func TestLaneProgramsHardlySpill(t *testing.T) {
	d := open(t, Options{})
	for _, family := range checkup.Algorithms() {
		for _, c := range share(family.Cases, len(family.Cases), 0) {
			check(t, c.Check(t.Context(), d))
		}
	}
	assemble(t, d.target.Architecture, slices.Collect(maps.Keys(d.functions)), 512)
}

// This is the least that shows the fault which common.cuh avoids: after a loop of one turn, the last line updates another word.
func TestNVRTCMisplacesAWordAfterALoopOfOneTurn(t *testing.T) {
	common := string(must(os.ReadFile("internal/source/common.cuh")))
	words := func(once string) []float64 {
		memory := make([]float64, 41)
		copy(memory, []float64{1, 2, 3})
		memory[40] = 1
		check(t, runKernel(open(t, Options{}), common+`extern "C" __global__ void test(double* memory) {
		  const int me = threadIdx.x;
		  if (me >= memory[40]) return;
		  double *words = memory + me + 8, *state = memory + 4 * me;
		  `+once+` words[8 * i] = state[i];
		  for (int i = 0; i < 2; i++) words[8 * (1 + i)] = state[1 + i];
		  words[0] += 10;
		}`, 1, memory))
		return []float64{memory[8], memory[16], memory[24]}
	}
	right := []float64{11, 2, 3}
	for _, once := range []string{"if (const int i = 0; i < 1)", "EACH(i, 1)", "\n#pragma unroll\nSTRIDE(i, 0, 4, 4)", "\n#pragma unroll 1\nEACH(i, 1)"} {
		if got := words(once); !slices.Equal(got, right) {
			t.Errorf("%s gives %v", once, got)
		}
	}
	if slices.Equal(words("for (int i = 0; i < 1; i++)"), right) {
		t.Skip("this NVRTC does not have the fault")
	}
}

func TestLaneKernelsHaveNoLoopOfOneTurn(t *testing.T) {
	d, oneTurn := open(t, Options{}), regexp.MustCompile(`for \(int \w+ = 0; \w+ < 1\b.*`)
	check(t, conformance.LaneCase{Seed: 15}.Check(d)) // It has branches, which are such loops in a program.
	for text := range d.functions {
		if loop := oneTurn.FindString(text); loop != "" {
			t.Error(loop)
		}
	}
}
