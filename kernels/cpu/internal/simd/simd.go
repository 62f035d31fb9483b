// Package simd holds the vector primitives of the CPU device. The module in gen/
// describes each once, and generates it for each instruction set and in plain Go.
//
// # Memory
//
// Primitives take addresses of memory outside the Go heap. They store only what they
// say, but may load up to [Slack] words past the end of a row. Every count must be at
// least 1. Only LayerNorm, which takes whole rows, mixes the lanes of a vector. So an
// element's result does not depend on how the caller splits the work.
package simd

import "unsafe"

//go:generate go run -C gen . ..

// Slack is the length of the widest vector, and of a cache line, in words.
const Slack = 16

// Addr is the address of a word. Zero stands for an operand that is absent.
type Addr uintptr

// Stride is a distance in words.
type Stride = int

// Plus returns the address that many words on. An absent operand stays absent.
func (a Addr) Plus(words int) Addr {
	if a == 0 {
		return 0
	}
	return a + Addr(4*words)
}

// Floats returns n words from a on; none if a is absent.
func (a Addr) Floats(n int) []float32 {
	if a == 0 {
		return nil
	}
	return unsafe.Slice(at[float32](a), n)
}

// Ints returns n words from a on, as integers.
func (a Addr) Ints(n int) []int32 { return unsafe.Slice(at[int32](a), n) }

func at[T any](a Addr) *T { return *(**T)(unsafe.Pointer(&a)) }

// Set is the primitives for one instruction set.
type Set struct {
	Name string
	// Lanes is the words in a register. A vector is one or more, up to [Slack] words.
	Lanes int
	// BlockRows[v-1] is the height of Gemm's register block that is v vectors wide.
	BlockRows []int

	Gemm                 func(Gemm)
	Same, Wide, Up, Down Scheme

	Transpose, TransposeFloat16, TransposeBF16 func(Transpose)

	// These are nil unless the processor has bf16 dot products.
	Pair     func(Pair)
	PairGemm func(Gemm)

	Sums                     func(Sums)
	Moments                  func(Moments)
	Scale, ScaleSiLU         func(Scale)
	ScaleGrad, ScaleSiLUGrad func(ScaleGrad)
	Blend                    func(Blend)
	Softmax                  func(Softmax)
	SoftmaxGrad              func(SoftmaxGrad)

	LayerNorm     func(LayerNorm)
	LayerNormGrad func(LayerNormGrad)
	GEGLU         func(GEGLU)
	GEGLUGrad     func(GEGLUGrad)
	Gate          func(Gate)
	GateGrad      func(GateGrad)

	SiLU, GELU, TanhGELU, ReLU                 func(Unary)
	SiLUGrad, GELUGrad, TanhGELUGrad, ReLUGrad func(Binary)

	Dropout func(Dropout)
	Add     func(Binary)
	AdamW   func(AdamW)
}

// Scheme is a Winograd algorithm for a 3×3 convolution, a square tile at a time:
// output = Output(Filter(weights) ⊙ Input(input)). Each Grad is a transform's transpose.
type Scheme struct {
	In, Step int // the side of an input tile, and the distance between two
	Out      int // the side of an output tile
	Points   int // products for each tile
	SumPoint int // the point at which OutputGrad gives the sum of its tile

	Input, OutputGrad func(Transform) // pixels to points
	Output            func(Transform) // points to pixels, plus Bias and any Addend
	InputGrad         func(Transform) // points to pixels, plus Addend
	Filter            func(Transform) // taps to points
	FilterGrad        func(Transform) // points to taps, plus any Addend
}

// Available returns the sets that this processor can run, fastest first.
func Available() []*Set { return append(native(), portable()) }
