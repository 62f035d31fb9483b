package kernels

import (
	"fmt"
	"math"

	"github.com/mote/mote/internal/philox"
)

// Embedding picks rows of a table. An index outside the table gives a row of NaN.
//
//	in:  indices [Rows], table [Entries][Size]
//	out: y [Rows][Size]
type Embedding struct{ Rows, Entries, Size int }

// Name implements [Kernel].
func (Embedding) Name() string { return "embedding" }

// Check implements [Kernel].
func (k Embedding) Check() error {
	if err := CheckShape(k.Rows, k.Size); err != nil {
		return err
	}
	return CheckShape(k.Entries, k.Size)
}

// Operands implements [Kernel].
func (k Embedding) Operands() (in, out []int) {
	return []int{k.Rows, k.Entries * k.Size}, []int{k.Rows * k.Size}
}

func within(index float32, n int) bool { return index >= 0 && index < float32(n) }

func fillNaN(y []float32) {
	for i := range y {
		y[i] = float32(math.NaN())
	}
}

// Reference implements [Kernel].
func (k Embedding) Reference(in, out [][]float32) {
	for r, index := range in[0] {
		y := row(out[0], r, k.Size)
		if within(index, k.Entries) {
			copy(y, row(in[1], int(index), k.Size))
		} else {
			fillNaN(y)
		}
	}
}

// StoredRow sets y to the row that an index picks from a stored table.
func (k Embedding) StoredRow(y []float32, table Stored, index float32) {
	if within(index, k.Entries) {
		table.Widen(y, int(index)*k.Size)
	} else {
		fillNaN(y)
	}
}

// AddGradients implements [Differentiable]. The indices' gradient is zero.
func (k Embedding) AddGradients(dy []float32, in [][]float32, grads [][]float64) {
	for r, index := range in[0] {
		if within(index, k.Entries) {
			addScaled(row(grads[1], int(index), k.Size), 1, row(dy, r, k.Size))
		}
	}
}

// Sinusoid is the sines and cosines of timesteps, at frequencies that fall
// geometrically from 1 to about 1/10,000. An odd Size ends in a zero.
//
//	in:  timesteps [Rows]
//	out: y [Rows][Size]
type Sinusoid struct {
	Rows, Size     int
	CosineFirst    bool
	FrequencyShift float64
	// Gaussian gives the Fourier features of Tancik et al. (2020): the frequencies are
	// normal numbers, with a deviation of 16 turns in 1,000 timesteps. They are always
	// the same ones, and stored models rely on that.
	Gaussian bool
}

// Frequency returns the i-th of the Size/2 frequencies, rounded as diffusers rounds it.
func (k Sinusoid) Frequency(i int) float32 {
	if k.Gaussian {
		var normal [1]float32
		philox.Stream{Purpose: philox.Weights, Item: uint32(i), Step: 1}.Normals(normal[:])
		return 2 * math.Pi * 16 / 1000 * normal[0]
	}
	exponent := float32(-math.Log(10000)) * float32(i) / float32(float64(k.Size/2)-k.FrequencyShift)
	return float32(math.Exp(float64(exponent)))
}

// Name implements [Kernel].
func (Sinusoid) Name() string { return "sinusoid" }

// Check implements [Kernel].
func (k Sinusoid) Check() error {
	if !(k.FrequencyShift < float64(k.Size/2)) {
		return fmt.Errorf("a frequency shift of %g is too large for %d features", k.FrequencyShift, k.Size)
	}
	return CheckShape(k.Rows, k.Size)
}

// Operands implements [Kernel].
func (k Sinusoid) Operands() (in, out []int) { return []int{k.Rows}, []int{k.Rows * k.Size} }

// Reference implements [Kernel].
func (k Sinusoid) Reference(in, out [][]float32) {
	clear(out[0])
	for i := range k.Size / 2 {
		frequency := k.Frequency(i)
		var sin, cos float64
		for r, t := range in[0] {
			if r == 0 || t != in[0][r-1] { // In sampling all are equal.
				sin, cos = math.Sincos(float64(float32(t * frequency)))
			}
			first, second := sin, cos
			if k.CosineFirst {
				first, second = cos, sin
			}
			y := row(out[0], r, k.Size)
			y[i], y[k.Size/2+i] = float32(first), float32(second)
		}
	}
}

// Normal fills each row with standard normal numbers from a Philox stream of its own.
//
//	in:  streams [Rows][5], the bits of: seed (low, high), purpose, item, step
//	out: y [Rows][Cols]
type Normal struct{ Rows, Cols int }

// Name implements [Kernel].
func (Normal) Name() string { return "noise" }

// Check implements [Kernel].
func (k Normal) Check() error { return CheckShape(k.Rows, k.Cols) }

// Operands implements [Kernel].
func (k Normal) Operands() (in, out []int) {
	return []int{k.Rows * philox.StreamWords}, []int{k.Rows * k.Cols}
}

// Reference implements [Kernel].
func (k Normal) Reference(in, out [][]float32) {
	for r := range k.Rows {
		philox.Decode(row(in[0], r, philox.StreamWords)).Normals(row(out[0], r, k.Cols))
	}
}
