// Package source turns calls into launches of CUDA kernels, each with its own source,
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
	// program's scratch memory, and a buffer may be a [*Frozen].
	Args []kernels.Span
	// Reads is how many leading arguments the kernel only reads.
	Reads int
	// Cooperative says that the blocks wait for each other, so that all must be on the card at once.
	Cooperative bool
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
		case sizes:
			fmt.Fprintf(&text, "  struct %s {\n%v  };\n", name, v)
		default:
			fmt.Fprintf(&text, "  static constexpr float %s = %.9ef;\n", name, v)
		}
	}
	return text.String()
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
	l.launches = append(l.launches, l.prepare(k, reads, writes...))
}

func (l *lowering) prepare(k kernel, reads []kernels.Span, writes ...kernels.Span) Launch {
	if 4*k.sharedWords > l.SharedBytes || k.blocks > math.MaxInt32 {
		l.err = fmt.Errorf("it is too large for this GPU, with %d blocks of %d bytes of shared memory", k.blocks, 4*k.sharedWords)
	}
	var text strings.Builder
	text.WriteString(k.extra)
	var parameters, args []string
	operands := slices.Concat(reads, writes)
	for i, operand := range operands {
		kind := elementType(operand) + "*"
		if i < len(reads) {
			kind = "const " + kind
			if !slices.ContainsFunc(writes, func(written kernels.Span) bool { return overlap(operand, written) }) {
				kind += " __restrict__"
			}
		}
		parameters, args = append(parameters, fmt.Sprintf("%s p%d", kind, i)), append(args, fmt.Sprint("p", i))
	}
	for i, operand := range operands {
		operands[i] = inWords(operand)
	}
	name, call := "mote_"+k.function, k.function+"<S>("
	if k.perElement {
		call = "if (globalThread() < S::Len) " + call + "globalThread(), "
	}
	fmt.Fprintf(&text, "struct S {\n%v};\n\nextern \"C\" __global__ void __launch_bounds__(%d, %d) %s(%s) {\n  %s%s);\n}\n",
		k.sizes.with(sizes{"Threads": k.threads}), k.threads, cmp.Or(k.resident, 2), name, strings.Join(parameters, ", "), call, strings.Join(args, ", "))
	return Launch{
		Name: name, Source: l.withHeaders(k.headers, text.String()), Blocks: k.blocks, Threads: k.threads, SharedBytes: 4 * k.sharedWords,
		Args: operands, Reads: len(reads),
	}
}

// withHeaders keeps one copy of each source. It has tens of kilobytes, and a deep network repeats its layers.
func (l *lowering) withHeaders(names []string, own string) string {
	if l.sources[own] == "" {
		var text strings.Builder
		for _, name := range append([]string{"common"}, names...) {
			header, _ := headers.ReadFile(name + ".cuh") // the tests compile every one
			text.Write(header)
		}
		l.sources[own] = text.String() + own
	}
	return l.sources[own]
}

func spans(s ...kernels.Span) []kernels.Span { return s }

const warpSize = 32

// widest returns width if it divides all the sizes, and otherwise 1.
func widest(width int, sizes ...int) int {
	if slices.ContainsFunc(sizes, func(n int) bool { return n%width != 0 }) {
		return 1
	}
	return width
}
