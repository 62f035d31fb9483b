package conformance

import (
	"math"

	"github.com/mote/mote/kernels"
)

// A case gives a matrix product inputs that its precision holds exactly. So the products of a convolution are exact
// even in bf16, and one term that is missing among thousands still shows. Only what a kernel works out and then
// multiplies again is rounded: each such factor by up to the unit roundoff, and by about 0.4 of that on average.

const (
	// Tolerance bounds the [Error] of an output in float32.
	Tolerance = 2e-5
	// longSumTolerance allows for tensor cores, which round each partial sum towards zero, and for sums of 10⁵ terms.
	longSumTolerance = 1e-4
)

var fractionBits = [...]int{kernels.Float32: 23, kernels.TF32: 10, kernels.BF16: 7}

func (c Case) tolerance(precision kernels.Precision) float64 {
	roundoff := math.Ldexp(1, -1-fractionBits[precision])
	switch {
	case c.Transient && precision == kernels.BF16 && !roundsAgain(c.Kernel):
		return roundoff // An addend is rounded, and so is the result.
	case precision == kernels.Float32 || !MultipliesMatrices(c.Kernel):
		return Tolerance
	case c.Unrounded:
		return roundoff / 2 // Errors of rounding average out in a sum. Cutting both factors short would leave 1.4 roundoffs.
	case roundsAgain(c.Kernel):
		return 2 * roundoff
	}
	return longSumTolerance
}

// roundsAgain reports whether some factors are not inputs: attention's weights, or the sums of taps that fall on one doubled pixel.
func roundsAgain(k kernels.Kernel) bool {
	switch k := k.(type) {
	case kernels.Backward:
		return roundsAgain(k.Of)
	case kernels.Conv:
		return k.Resample == kernels.Up
	case kernels.Attention:
		return true
	}
	return false
}

// MultipliesMatrices reports whether a device's precision changes the result of a kernel.
func MultipliesMatrices(k kernels.Kernel) bool {
	switch k := k.(type) {
	case kernels.Backward:
		return MultipliesMatrices(k.Of)
	case kernels.Conv, kernels.Linear, kernels.Attention:
		return true
	}
	return false
}

// shorten drops the bits that a precision does not keep.
func shorten(values []float32, precision kernels.Precision) {
	dropped := uint32(1)<<(fractionBits[kernels.Float32]-fractionBits[precision]) - 1
	for i, v := range values {
		values[i] = math.Float32frombits(math.Float32bits(v) &^ dropped)
	}
}
