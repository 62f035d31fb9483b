package cpu

import (
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

func (c *compiler) groupNormBackward(k kernels.GroupNorm) {
	n := c.normaliser(k, c.in[1:])
	dy, dxs, addends := matrix{c.in[0], n.channels}, joined(k.Channels, c.out), joined(k.Channels, c.addend)
	parts, dModulation := n.grid.rows.parts, c.out[4]
	dGain, dBias := c.partials(c.out[2], n.channels, parts), c.partials(c.out[3], n.channels, parts)
	width, unapply := padded(n.grid.cols.largest()), c.ScaleGrad
	if k.SiLU {
		unapply = c.ScaleSiLUGrad
	}
	saved := c.reserve(k.Pixels * width)
	c.across(n.grid, func(cell cell, w worker) {
		dz := matrix{w.at(saved), width}.from(0, -cell.cols.first)
		dGain, dBias := dGain.part(cell.rowPart).Floats(n.channels), dBias.part(cell.rowPart).Floats(n.channels)
		clear(dGain[cell.cols.first:cell.cols.end()])
		clear(dBias[cell.cols.first:cell.cols.end()])
		for image := cell.rows.first; image < cell.rows.end(); image++ {
			n.measure(w, image, cell.cols)
			clear(n.column(w, dzSums, 0).Floats(2 * padded(n.channels)))
			for p := range n.patches(image, n.allPixels(), cell.cols) {
				x := n.xs[p.side].from(p.row, p.col)
				unapply(simd.ScaleGrad{
					Rows: p.rows, Cols: p.channels, X: x.Addr, XRow: x.stride,
					Dy: dy.from(p.row, p.channel).Addr, DyRow: dy.stride, Dz: dz.from(p.pixel, p.channel).Addr, DzRow: dz.stride,
					A: n.column(w, factor, p.channel), B: n.column(w, offset, p.channel), Center: n.column(w, center, p.channel),
					XAhead: k.Pixels * x.stride, DyAhead: pixelsAtOnce * dy.stride,
					Sums: n.column(w, dzSums, p.channel), Products: n.column(w, dzProducts, p.channel),
				})
			}
			n.differentiate(w, image, cell.cols, dGain, dBias, dModulation)
			for p := range n.patches(image, n.allPixels(), cell.cols) {
				if dxs[p.side].Addr != 0 {
					x := n.xs[p.side].from(p.row, p.col)
					c.Blend(simd.Blend{
						Rows: p.rows, Cols: p.channels, X: x.Addr, XRow: x.stride, Z: dz.from(p.pixel, p.channel).Addr, ZRow: dz.stride,
						Y: dxs[p.side].from(p.row, p.col).Addr, Addend: addends[p.side].from(p.row, p.col).Addr,
						YAhead: pixelsAtOnce * x.stride,
						A:      n.column(w, xFactor, p.channel), B: n.column(w, factor, p.channel), C: n.column(w, xOffset, p.channel),
					})
				}
			}
		}
	})
	c.sum(dGain, dBias)
}

// differentiate turns an image's sums into the gradients of the parameters and the
// modulation, and into dx = factor·dz + xFactor·x + xOffset.
func (n *normaliser) differentiate(w worker, image int, channels span, dGain, dBias []float32, dModulation simd.Addr) {
	centers, distances, inverses, factors := n.values(w, center), n.values(w, sums), n.values(w, inverseDeviation), n.values(w, factor)
	dzSums, dzProducts := n.values(w, dzSums), n.values(w, dzProducts)
	xFactors, xOffsets := n.values(w, xFactor), n.values(w, xOffset)
	gain, bias := n.gain.Floats(n.channels), n.bias.Floats(n.channels)
	_, scale, _ := n.vector(n.modulation, image)
	dBefore, dScale, dAfter := n.vector(dModulation, image)
	for _, group := range channels.pieces(n.groupSize) {
		inverse := inverses[group.first]
		var mean, slope float32 // of factor·dz, and of its part along x - center
		for c := group.first; c < group.end(); c++ {
			mean += factors[c] * dzSums[c]
			slope += factors[c] * dzProducts[c]
		}
		mean /= float32(n.Pixels * n.groupSize)
		slope *= inverse * inverse / float32(n.Pixels*n.groupSize)
		for c := group.first; c < group.end(); c++ {
			gainAfter, alongUnit := float32(1+valueOrZero(scale, c)), dzProducts[c]*inverse
			xFactors[c], xOffsets[c] = -slope, slope*centers[c]-mean
			dGain[c] += gainAfter * alongUnit
			dBias[c] += gainAfter * dzSums[c]
			if dScale != nil {
				dScale[c], dAfter[c] = gain[c]*alongUnit+bias[c]*dzSums[c], dzSums[c]
			}
			if dBefore != nil {
				dBefore[c] = factors[c]*dzSums[c] - float32(n.Pixels)*(mean+slope*distances[c])
			}
		}
	}
}
