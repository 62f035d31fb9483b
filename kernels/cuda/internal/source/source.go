// Package source turns a call into launches of CUDA kernels, each with its own source,
// specialised to the call's sizes. It needs neither cgo nor a GPU.
package source

import (
	"cmp"
	"embed"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/mote/mote/kernels"
)

//go:embed *.cuh
var headers embed.FS

// Target is what kernels are shaped to.
type Target struct {
	Architecture int // 10·major + minor of the compute capability
	Processors   int
	SharedBytes  int // the most that a block may have
	Precision    kernels.Precision
}

// Launch is one kernel, on a line of blocks.
type Launch struct {
	Name, Source                 string
	Blocks, Threads, SharedBytes int
	// Args are the kernel's pointers. A span that has a length but no buffer is in the
	// call's scratch memory.
	Args []kernels.Span
	// Cooperative says that the blocks wait for each other, so that all must be on the card at once.
	Cooperative bool
}

// Lower returns the launches of a call, and the words of scratch memory that they need.
func Lower(t Target, call kernels.Call) (launches []Launch, scratch int, err error) {
	if err := call.Check(); err != nil {
		return nil, 0, err
	}
	for _, s := range slices.Concat(call.In, call.Out, call.Addend[:]) {
		if s.Len > 0 && s.Offset%4 != 0 {
			return nil, 0, fmt.Errorf("%s: an operand is not aligned to 16 bytes", call.Kernel.Name())
		}
	}
	l := &lowering{Target: t, in: call.In, out: call.Out, addend: call.Addend[:]}
	if l.lower(call.Kernel); l.err != nil {
		return nil, 0, fmt.Errorf("%s: %w", call.Kernel.Name(), l.err)
	}
	return l.launches, l.scratch, nil
}

type lowering struct {
	Target
	in, out, addend []kernels.Span
	launches        []Launch
	scratch         int
	err             error
}

func (l *lowering) reserve(words int) kernels.Span {
	s := kernels.Span{Offset: l.scratch, Len: words}
	l.scratch += roundUp(words, 4)
	return s
}

// sizes is the constants of a kernel's struct S.
type sizes map[string]any

func (s sizes) with(more sizes) sizes {
	all := maps.Clone(s)
	if all == nil {
		return more
	}
	maps.Copy(all, more)
	return all
}

func (s sizes) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(s)) {
		switch v := s[name].(type) {
		case bool:
			fmt.Fprintf(&text, "  static constexpr bool %s = %v;\n", name, v)
		case int:
			fmt.Fprintf(&text, "  static constexpr Index %s = %d;\n", name, v)
		default:
			fmt.Fprintf(&text, "  static constexpr float %s = %.9ef;\n", name, v)
		}
	}
	return "struct S {\n" + text.String() + "};\n"
}

// kernel is a function of the headers, and how to launch it.
type kernel struct {
	function                     string
	extra                        string // source that follows the headers
	headers                      []string
	sizes                        sizes
	blocks, threads, sharedWords int
	// resident is how many blocks a processor must have room for; 0 means 2. Left to
	// itself, the compiler spills registers to fit more.
	resident   int
	perElement bool // it takes an index below S::Len first
}

// launch adds a kernel that only reads some operands, and may write the others.
func (l *lowering) launch(k kernel, reads []kernels.Span, writes ...kernels.Span) {
	if 4*k.sharedWords > l.SharedBytes || k.blocks > math.MaxInt32 {
		l.err = fmt.Errorf("it is too large for this GPU, with %d blocks of %d bytes of shared memory", k.blocks, 4*k.sharedWords)
	}
	var text strings.Builder
	for _, name := range append([]string{"common"}, k.headers...) {
		header, _ := headers.ReadFile(name + ".cuh") // the tests compile every one
		text.Write(header)
	}
	text.WriteString(k.extra)
	var parameters, args []string
	for i := range len(reads) + len(writes) {
		kind := "float*"
		if i < len(reads) {
			kind = "const float* __restrict__"
		}
		parameters, args = append(parameters, fmt.Sprintf("%s p%d", kind, i)), append(args, fmt.Sprint("p", i))
	}
	name, call := "mote_"+k.function, k.function+"<S>("
	if k.perElement {
		call = "if (globalThread() < S::Len) " + call + "globalThread(), "
	}
	fmt.Fprintf(&text, "%v\nextern \"C\" __global__ void __launch_bounds__(%d, %d) %s(%s) {\n  %s%s);\n}\n",
		k.sizes.with(sizes{"Threads": k.threads}), k.threads, cmp.Or(k.resident, 2), name, strings.Join(parameters, ", "), call, strings.Join(args, ", "))
	l.launches = append(l.launches, Launch{Name: name, Source: text.String(), Blocks: k.blocks, Threads: k.threads, SharedBytes: 4 * k.sharedWords, Args: slices.Concat(reads, writes)})
}

func spans(s ...kernels.Span) []kernels.Span { return s }

const warpSize = 32

func ceilDiv(n, d int) int { return (n + d - 1) / d }
func roundUp(n, d int) int { return ceilDiv(n, d) * d }

// widest returns width if it divides all the sizes, and otherwise 1.
func widest(width int, sizes ...int) int {
	if slices.ContainsFunc(sizes, func(n int) bool { return n%width != 0 }) {
		return 1
	}
	return width
}
