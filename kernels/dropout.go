package kernels

import (
	"fmt"
	"math"

	"github.com/mote/mote/internal/philox"
)

// Dropout zeroes each element with the chance Rate, and scales up the others to keep
// the mean. It is linear, so on the output's gradient it is its own backward pass.
//
// Block number Site of a row's Philox stream keys a hash of each element's index, which
// costs far less than a block for each element would.
//
//	in:  x [Rows][Cols], streams [Rows][5] as [Normal] takes them
//	out: y
type Dropout struct {
	Rows, Cols int
	Rate       float64
	Site       int // tells apart the layers that share the streams
}

// The multipliers of [Dropout]'s hash, which is Wellons's xorshift-multiply mixer.
const (
	DropoutFirstFactor  = 0x21f0aaad
	DropoutSecondFactor = 0x735a2d97
)

// Threshold returns how many of the hash's 2²⁴ values drop an element.
func (k Dropout) Threshold() int { return int(math.Round(k.Rate * (1 << 24))) }

// Scale is the factor on the elements that stay.
func (k Dropout) Scale() float32 { return float32(1 / (1 - k.Rate)) }

// Key returns the two words that key the hash of a row.
func (k Dropout) Key(streams []float32, r int) (start, mask uint32) {
	block := philox.Decode(row(streams, r, philox.StreamWords)).Block(uint32(k.Site))
	return block[0], block[1]
}

// Name implements [Kernel].
func (Dropout) Name() string { return "dropout" }

// Check implements [Kernel].
func (k Dropout) Check() error {
	if !(k.Rate >= 0 && k.Rate < 1) {
		return fmt.Errorf("the rate must be at least 0 and below 1, not %g", k.Rate)
	}
	return CheckShape(k.Rows, k.Cols)
}

// Operands implements [Kernel].
func (k Dropout) Operands() (in, out []int) {
	return []int{k.Rows * k.Cols, k.Rows * philox.StreamWords}, []int{k.Rows * k.Cols}
}

// Reference implements [Kernel].
func (k Dropout) Reference(in, out [][]float32) {
	clear(out[0])
	for r := range k.Rows {
		start, mask := k.Key(in[1], r)
		for i, x := range row(in[0], r, k.Cols) {
			hash := start + uint32(i)
			hash = (hash^hash>>16)*DropoutFirstFactor ^ mask
			hash = (hash ^ hash>>15) * DropoutSecondFactor
			if int(hash>>8) >= k.Threshold() {
				out[0][r*k.Cols+i] = x * k.Scale()
			}
		}
	}
}
