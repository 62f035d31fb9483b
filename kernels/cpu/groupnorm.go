package cpu

import (
	"iter"
	"math"

	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

// normaliser takes one image at a time, so that its later passes find it in cache.
// The vector passes work by channel; groups appear only in the coefficients between them.
type normaliser struct {
	*compiler
	kernels.GroupNorm
	grid                   grid
	channels, groupSize    int
	xs                     [2]matrix
	gain, bias, modulation simd.Addr
	columns                scratch
}

// The values that a worker keeps for each channel.
const (
	center = iota // that moments are taken about; then the mean that is taken from x
	sums
	squares
	inverseDeviation
	factor // the result before SiLU is factor·x + offset
	offset
	dzSums
	dzProducts
	xFactor // of the input's gradient
	xOffset
	columnCount
)

func (c *compiler) normaliser(k kernels.GroupNorm, in []simd.Addr) *normaliser {
	n := &normaliser{compiler: c, GroupNorm: k, channels: k.Channels.Total(), xs: joined(k.Channels, in)}
	n.groupSize, n.gain, n.bias, n.modulation = n.channels/k.Groups, in[2], in[3], in[4]
	unit := n.groupSize
	for unit%simd.Slack != 0 { // threads do not share a cache line
		unit += n.groupSize
	}
	n.grid = c.split(k.Batch, n.channels, unit, func(images, channels int) int { return images * k.Pixels * (channels + 8) })
	n.columns = c.reserve(columnCount * padded(n.channels))
	return n
}

// column returns one of the worker's values, from a channel on.
func (n *normaliser) column(w worker, which, channel int) simd.Addr {
	return w.at(n.columns).Plus(which*padded(n.channels) + channel)
}

func (n *normaliser) values(w worker, which int) []float32 {
	return n.column(w, which, 0).Floats(n.channels)
}

// patch is some pixels and channels of an image, from one side of the join.
type patch struct {
	side           int
	pixel          int // the first, in the image
	row, col       int // of the first element, in the side's matrix
	rows, channels int
	channel        int // the first, in the joined channels
}

// pixelsAtOnce keeps a patch in the L1 cache while the vectors go down its columns.
const pixelsAtOnce = 64

func (n *normaliser) patches(image int, channels span) iter.Seq[patch] {
	return func(yield func(patch) bool) {
		for _, pixels := range (span{0, n.Pixels}).pieces(pixelsAtOnce) {
			for side, all := range sides(n.Channels) {
				s := all.within(channels)
				if s.len > 0 && !yield(patch{side, pixels.first, image*n.Pixels + pixels.first, s.first - all.first, pixels.len, s.len, s.first}) {
					return
				}
			}
		}
	}
}

// vector returns the image's modulation as its shifts before, and its scales and shifts after.
func (n *normaliser) vector(start simd.Addr, image int) (before, scale, after []float32) {
	v := start.Plus(image * n.ModulationLen()).Floats(n.ModulationLen())
	if n.Modulation == kernels.ScaleShiftAfter && v != nil {
		return nil, v[:n.channels], v[n.channels:]
	}
	return v, nil, nil
}

func valueOrZero(values []float32, i int) float64 {
	if values == nil {
		return 0
	}
	return float64(values[i])
}

// measure finds an image's factor and offset. It leaves in sums each channel's mean
// distance from its center.
func (n *normaliser) measure(w worker, image int, channels span) {
	// Moments about the first pixel do not cancel when the mean dwarfs the spread.
	clear(n.column(w, sums, 0).Floats(2 * padded(n.channels)))
	for p := range n.patches(image, channels) {
		x := n.xs[p.side].from(p.row, p.col)
		if p.pixel == 0 {
			copy(n.column(w, center, p.channel).Floats(p.channels), x.Floats(p.channels))
		}
		n.Moments(simd.Moments{
			Rows: p.rows, Cols: p.channels, X: x.Addr, XRow: x.stride,
			Center: n.column(w, center, p.channel), Sums: n.column(w, sums, p.channel), Squares: n.column(w, squares, p.channel),
		})
	}
	centers, sums, squares := n.values(w, center), n.values(w, sums), n.values(w, squares)
	inverses, factors, offsets := n.values(w, inverseDeviation), n.values(w, factor), n.values(w, offset)
	gain, bias := n.gain.Floats(n.channels), n.bias.Floats(n.channels)
	before, scale, after := n.vector(n.modulation, image)
	perPixel, perChannel := 1/float64(n.Pixels), 1/float64(n.groupSize)
	for _, group := range channels.pieces(n.groupSize) {
		var mean, meanSquare float64
		for c := group.first; c < group.end(); c++ {
			pivot, distance := float64(centers[c])+valueOrZero(before, c), float64(sums[c])*perPixel
			mean += (pivot + distance) * perChannel
			meanSquare += (pivot*(pivot+2*distance) + float64(squares[c])*perPixel) * perChannel
		}
		inverse := 1 / math.Sqrt(math.Abs(meanSquare-mean*mean)+n.Epsilon)
		for c := group.first; c < group.end(); c++ {
			middle, gainAfter := mean-valueOrZero(before, c), 1+valueOrZero(scale, c)
			f := inverse * float64(gain[c]) * gainAfter
			sums[c] = float32(float64(centers[c]) + float64(sums[c])*perPixel - middle)
			centers[c], inverses[c], factors[c] = float32(middle), float32(inverse), float32(f)
			offsets[c] = float32(float64(bias[c])*gainAfter + valueOrZero(after, c) - f*middle)
		}
	}
}

func (c *compiler) groupNorm(k kernels.GroupNorm) {
	n := c.normaliser(k, c.in)
	y, apply := matrix{c.out[0], n.channels}, c.Scale
	if k.SiLU {
		apply = c.ScaleSiLU
	}
	c.across(n.grid, func(cell cell, w worker) {
		for image := cell.rows.first; image < cell.rows.end(); image++ {
			n.measure(w, image, cell.cols)
			for p := range n.patches(image, cell.cols) {
				x := n.xs[p.side].from(p.row, p.col)
				apply(simd.Scale{
					Rows: p.rows, Cols: p.channels, X: x.Addr, XRow: x.stride, Y: y.from(p.row, p.channel).Addr, YRow: y.stride,
					A: n.column(w, factor, p.channel), B: n.column(w, offset, p.channel),
					XAhead: k.Pixels * x.stride, YAhead: pixelsAtOnce * y.stride,
				})
			}
		}
	})
}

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
			for p := range n.patches(image, cell.cols) {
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
			for p := range n.patches(image, cell.cols) {
				if x := n.xs[p.side].from(p.row, p.col); dxs[p.side].Addr != 0 {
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
