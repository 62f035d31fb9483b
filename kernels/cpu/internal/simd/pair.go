package simd

import "math"

// pairOf is the plain Go form of [Pair].
func pairOf(low, high float32) float32 { return math.Float32frombits(bf16(low) | bf16(high)<<16) }

// bf16 rounds to the nearest, and ties to even.
func bf16(x float32) uint32 {
	const quietNaN = 0x7fc0
	if math.IsNaN(float64(x)) {
		return quietNaN
	}
	bits := math.Float32bits(x)
	return (bits + 0x7fff + bits>>16&1) >> 16
}

func pairProduct(a, b float32) float32 {
	low := func(pair float32) float32 { return math.Float32frombits(math.Float32bits(pair) << 16) }
	high := func(pair float32) float32 { return math.Float32frombits(math.Float32bits(pair) &^ 0xffff) }
	return low(a)*low(b) + high(a)*high(b)
}
