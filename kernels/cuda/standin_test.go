//go:build gpu

package cuda

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cuda/internal/source"
)

// lastLaunch lowers a kernel, whose operands may be anywhere.
func lastLaunch(target source.Target, k kernels.Kernel) source.Launch {
	spans := func(lengths []int) (s []kernels.Span) {
		for _, n := range lengths {
			s = append(s, kernels.Span{Buffer: &buffer{words: n}, Len: n})
		}
		return s
	}
	in, out := k.Operands()
	calls, _, err := source.Lower(target, []kernels.Call{{Kernel: k, In: spans(in), Out: spans(out)}})
	launches := must(calls, err)[0]
	return launches[len(launches)-1]
}

func TestTheStandInCatchesPlantedFaults(t *testing.T) {
	needStandIn(t)
	conv := kernels.Conv{Batch: 1, Height: 5, Width: 5, In: 32, Out: 8}
	for _, c := range []struct {
		kernel          kernels.Kernel
		old, with, want string
	}{
		{kernels.SiLU{Len: 10}, "y[i] = x[i] * sigmoid", "y[i + 1] = x[i] * sigmoid", "out-of-bounds write"},
		{conv, "(S::M % S::TileM == 0 || m < S::M)", "true", "out-of-bounds write"},
		{conv, "__syncthreads();  // It also frees", "//", "race on shared memory"},
		{kernels.Norm{Len: 900}, "  __syncthreads();\n  if (threadIdx.x == 0)", "if (threadIdx.x == 0)", "race on shared memory"},
		{kernels.Norm{Len: 900}, "  __syncthreads();\n  if (threadIdx.x == 0)", "if (threadIdx.x) __syncthreads(); if (false)", "only some threads"},
		{conv, "matrix(weights + phase", "matrix(weights + 1 + phase", "misaligned"},
		{conv, "pixel * S::Out0 + n :", "pixel * S::Out0 + n / 2 :", "misaligned"},
		{conv, "step % S::Stages * S::StageBytes", "step * S::StageBytes", "outside shared memory"},
	} {
		d := must(New(Options{})).(*device)
		launch := lastLaunch(d.target, c.kernel)
		if !strings.Contains(launch.Source, c.old) {
			t.Fatalf("the source no longer has %q", c.old)
		}
		launch.Source = strings.Replace(launch.Source, c.old, c.with, 1)
		for i, arg := range launch.Args {
			launch.Args[i] = kernels.Whole(must(d.Alloc(arg.Len)))
		}
		check(t, must(d.newProgram([][]source.Launch{{launch}}, 0)).Run())
		wantError(t, d.Close(), c.want)
	}
}

// runKernel runs one block of a kernel named test, which has 8 KB of shared memory.
func runKernel(d *device, text string, threads int, memory []float64) error {
	words := unsafe.Slice((*float32)(unsafe.Pointer(&memory[0])), 2*len(memory))
	b := must(d.Alloc(len(words)))
	defer b.Close()
	launch := source.Launch{Name: "test", Source: text, Blocks: 1, Threads: threads, SharedBytes: 8 << 10, Args: []kernels.Span{kernels.Whole(b)}}
	p, err := d.newProgram([][]source.Launch{{launch}}, 0)
	if err != nil {
		return err
	}
	defer p.Close()
	return cmp.Or(b.Write(0, words), p.Run(), b.Read(0, words))
}

func kernelOf(body string) string {
	return `extern __shared__ __align__(1024) unsigned shared[];
#define ASM(...) asm volatile(__VA_ARGS__ : "memory")
extern "C" __global__ void test(double* out) {
  const unsigned me = threadIdx.x, at = __cvta_generic_to_shared(shared);
` + body + "}"
}

// Each kernel is right, and goes wrong without the line that ends in a comment, which is a part of the message.
var orderings = []string{`
  shared[me] = me;
  __syncwarp(); // race on shared memory
  out[me] = shared[me ^ 1] ^ 1;`, `
  ASM("cp.async.ca.shared.global [%0], [%1], 4;" :: "r"(at + 4 * me), "l"(out + me));
  ASM("cp.async.wait_all;" ::); // a copy that nobody has waited for
  out[me] = shared[me] + me;`}

func TestTheStandInWantsEachWait(t *testing.T) {
	needStandIn(t)
	run := func(body string) error {
		d, got := must(New(Options{})).(*device), make([]float64, 128)
		err := cmp.Or(runKernel(d, kernelOf(body), len(got), got), d.Close())
		for i, v := range got {
			if err == nil && v != float64(i) {
				t.Fatalf("%s\ngave %v", body, got)
			}
		}
		return err
	}
	for _, body := range orderings {
		check(t, run(body))
		lines := strings.Split(body, "\n")
		i := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "// ") })
		_, want, _ := strings.Cut(lines[i], "// ")
		wantError(t, run(strings.Join(slices.Delete(lines, i, i+1), "\n")), want)
	}
}

func TestTheStandInNamesAnUnknownInstruction(t *testing.T) {
	needStandIn(t)
	for _, opcode := range []string{"mul24.lo.u32", "add.sat.s32"} {
		text := kernelOf(`unsigned x; ASM("` + opcode + ` %0, %1, %1;" : "=r"(x) : "r"(me)); *out = x;`)
		wantError(t, runKernel(open(t, Options{}), text, 1, make([]float64, 1)), "unknown instruction "+opcode)
	}
}

// A race in global memory shows only as results that differ from run to run.
func TestTheStandInVariesTheOrderOfWarpsAndLanes(t *testing.T) {
	needStandIn(t)
	d := open(t, Options{})
	for threads, body := range map[int]string{64: "*out = me / 32;", 32: "out[me] = 1; ASM(\"\" ::); out[me] += out[(me + 1) % 32];"} {
		seen := map[[32]float64]bool{}
		for range 3 {
			var got [32]float64
			check(t, runKernel(d, kernelOf(body), threads, got[:]))
			seen[got] = true
		}
		if len(seen) < 2 {
			t.Errorf("%s always gave %v", body, seen)
		}
	}
}
