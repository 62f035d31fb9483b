package kernels

import (
	"fmt"
	"math"
)

// Modulation is how a vector for each image steers a [GroupNorm].
type Modulation int

const (
	// Unmodulated takes no vector.
	Unmodulated Modulation = iota
	// ShiftBefore adds a value to each channel before normalising.
	ShiftBefore
	// ScaleShiftAfter is AdaGN: norm·(1 + scale) + shift, with the scales first in the vector.
	ScaleShiftAfter
)

// GroupNorm normalises each image over groups of channels (Wu and He 2018), which may
// straddle the join of its two inputs, then scales, shifts, modulates and perhaps applies SiLU.
//
//	in:  x0, x1, gain [C], bias [C], modulation [Batch][ModulationLen()]
//	out: y
type GroupNorm struct {
	Batch, Pixels int
	Channels      Joined
	Groups        int
	Epsilon       float64
	Modulation    Modulation
	SiLU          bool
}

// ModulationLen is the length of one image's vector.
func (k GroupNorm) ModulationLen() int { return int(k.Modulation) * k.Channels.Total() }

// Name implements [Kernel].
func (GroupNorm) Name() string { return "group norm" }

// Check implements [Kernel].
func (k GroupNorm) Check() error {
	switch {
	case k.Groups < 1 || k.Channels.Total()%k.Groups != 0:
		return fmt.Errorf("%d channels do not divide into %d groups", k.Channels.Total(), k.Groups)
	case !(k.Epsilon > 0):
		return fmt.Errorf("epsilon is %g, and must be positive", k.Epsilon)
	case k.Modulation < Unmodulated || k.Modulation > ScaleShiftAfter:
		return fmt.Errorf("unknown modulation %d", k.Modulation)
	}
	return k.Channels.check(k.Batch, k.Pixels)
}

// Operands implements [Kernel].
func (k GroupNorm) Operands() (in, out []int) {
	rows, channels := k.Batch*k.Pixels, k.Channels.Total()
	return []int{rows * k.Channels[0], rows * k.Channels[1], channels, channels, k.Batch * k.ModulationLen()},
		[]int{rows * channels}
}

// normed is one element of a group on its way through the kernel.
type normed struct {
	side, in, out, channel int // which input it is in, and its indices
	unit                   float64
	affine, scale, result  float64 // result = affine·scale + shift, before SiLU
}

// eachGroup visits each group of each image, normalised. modulation indexes the image's vector.
func (k GroupNorm) eachGroup(in [][]float32, visit func(group []normed, inverseDeviation float64, modulation int)) {
	channels := k.Channels.Total()
	size := channels / k.Groups
	group := make([]normed, k.Pixels*size)
	for g := range k.Batch * k.Groups {
		image := g / k.Groups
		modulation := image * k.ModulationLen()
		var mean, variance float64
		for i := range group {
			pixel, c := image*k.Pixels+i/size, g%k.Groups*size+i%size
			e := normed{in: pixel*k.Channels[0] + c, out: pixel*channels + c, channel: c, scale: 1}
			if c >= k.Channels[0] {
				e.side, e.in = 1, pixel*k.Channels[1]+c-k.Channels[0]
			}
			e.unit = float64(in[e.side][e.in])
			if k.Modulation == ShiftBefore {
				e.unit += float64(in[4][modulation+c])
			}
			group[i] = e
			mean += e.unit / float64(len(group))
		}
		for _, e := range group {
			variance += (e.unit - mean) * (e.unit - mean) / float64(len(group))
		}
		inverseDeviation := 1 / math.Sqrt(variance+k.Epsilon)
		for i := range group {
			e := &group[i]
			e.unit = (e.unit - mean) * inverseDeviation
			e.affine = e.unit*float64(in[2][e.channel]) + float64(in[3][e.channel])
			e.result = e.affine
			if k.Modulation == ScaleShiftAfter {
				e.scale += float64(in[4][modulation+e.channel])
				e.result = e.affine*e.scale + float64(in[4][modulation+channels+e.channel])
			}
		}
		visit(group, inverseDeviation, modulation)
	}
}

// Reference implements [Kernel].
func (k GroupNorm) Reference(in, out [][]float32) {
	k.eachGroup(in, func(group []normed, _ float64, _ int) {
		for _, e := range group {
			if k.SiLU {
				e.result = silu(e.result)
			}
			out[0][e.out] = float32(e.result)
		}
	})
}

// AddGradients implements [Differentiable].
func (k GroupNorm) AddGradients(dy []float32, in [][]float32, grads [][]float64) {
	dUnit := make([]float64, k.Pixels*k.Channels.Total()/k.Groups)
	k.eachGroup(in, func(group []normed, inverseDeviation float64, modulation int) {
		var mean, slope float64
		for i, e := range group {
			d := float64(dy[e.out])
			if k.SiLU {
				d *= siluSlope(e.result)
			}
			if k.Modulation == ScaleShiftAfter {
				grads[4][modulation+e.channel] += d * e.affine
				grads[4][modulation+k.Channels.Total()+e.channel] += d
			}
			grads[2][e.channel] += d * e.scale * e.unit
			grads[3][e.channel] += d * e.scale
			dUnit[i] = d * e.scale * float64(in[2][e.channel])
			mean += dUnit[i] / float64(len(group))
			slope += dUnit[i] * e.unit / float64(len(group))
		}
		for i, e := range group {
			dx := (dUnit[i] - mean - slope*e.unit) * inverseDeviation
			grads[e.side][e.in] += dx
			if k.Modulation == ShiftBefore {
				grads[4][modulation+e.channel] += dx
			}
		}
	})
}
