package cpu

import (
	"iter"
	"math"

	"github.com/mote/mote/internal/numeric"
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
	unit                   int // of channels that threads split: whole groups, and whole cache lines
	xs                     [2]matrix
	gain, bias, modulation simd.Addr
	ahead                  int // pixels from each to the one to prefetch; 0 if the next are another core's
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
	for n.unit = n.groupSize; n.unit%simd.Slack != 0; {
		n.unit += n.groupSize
	}
	n.grid = c.split(k.Batch, n.channels, n.unit, func(images, channels int) int { return n.cycles(images*k.Pixels, channels) })
	n.columns = c.reserve(columnCount * padded(n.channels))
	return n
}

func (n *normaliser) cycles(pixels, channels int) int {
	return pixels*(channels+8) + scattered(2*pixels*channels, channels, n.channels)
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

func (n *normaliser) allPixels() span { return span{0, n.Pixels} }

func (n *normaliser) patches(image int, pixels, channels span) iter.Seq[patch] {
	return func(yield func(patch) bool) {
		for _, pixels := range pixels.pieces(pixelsAtOnce) {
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

// moments adds a patch's sums to a row of them, and its squares to the next. They are
// taken about the image's first pixel, so they do not cancel when the mean dwarfs the spread.
func (n *normaliser) moments(sums simd.Addr, p patch) {
	x := n.xs[p.side].from(p.row, p.col)
	n.Moments(simd.Moments{
		Rows: p.rows, Cols: p.channels, X: x.Addr, XRow: x.stride,
		Center: x.from(-p.pixel, 0).Addr, Sums: sums.Plus(p.channel), Squares: sums.Plus(padded(n.channels) + p.channel),
	})
}

// measure finds an image's factor and offset.
func (n *normaliser) measure(w worker, image int, channels span) {
	clear(n.column(w, sums, 0).Floats(2 * padded(n.channels)))
	for p := range n.patches(image, n.allPixels(), channels) {
		n.moments(n.column(w, sums, 0), p)
	}
	n.solve(w, image, channels)
}

// solve turns an image's moments into its factor and offset. It leaves in sums each
// channel's mean distance from its center.
func (n *normaliser) solve(w worker, image int, channels span) {
	for p := range n.patches(image, span{0, 1}, channels) {
		copy(n.column(w, center, p.channel).Floats(p.channels), n.xs[p.side].from(p.row, p.col).Floats(p.channels))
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

// apply writes some pixels and channels of an image to y.
func (n *normaliser) apply(w worker, y matrix, image int, pixels, channels span) {
	scale := n.Scale
	if n.SiLU {
		scale = n.ScaleSiLU
	}
	for p := range n.patches(image, pixels, channels) {
		x := n.xs[p.side].from(p.row, p.col)
		scale(simd.Scale{
			Rows: p.rows, Cols: p.channels, X: x.Addr, XRow: x.stride, Y: y.from(p.row, p.channel).Addr, YRow: y.stride,
			A: n.column(w, factor, p.channel), B: n.column(w, offset, p.channel),
			XAhead: n.ahead * x.stride, YAhead: min(n.ahead, pixelsAtOnce) * y.stride,
		})
	}
}

func (c *compiler) groupNorm(k kernels.GroupNorm) {
	n := c.normaliser(k, c.in)
	y := matrix{c.out[0], n.channels}
	if g := n.splitPixels(); g.cycles+handOverCycles < n.grid.cycles {
		n.inTwoPhases(g, y)
		return
	}
	n.ahead = min(k.Batch-1, 1) * k.Pixels
	c.across(n.grid, func(cell cell, w worker) {
		for image := cell.rows.first; image < cell.rows.end(); image++ {
			n.measure(w, image, cell.cols)
			n.apply(w, y, image, n.allPixels(), cell.cols)
		}
	})
}

// splitPixels returns a grid of images, channels and, as its depth, pixels.
func (n *normaliser) splitPixels() grid {
	const solveCycles = 20 // for a channel
	return n.splitInDepth(axis{n.Batch, 1, 1}, axis{n.channels, n.unit, 1}, axis{n.Pixels, pixelsAtOnce, 1}, func(g grid) int {
		images, channels := g.rows.largest(), g.cols.largest()
		return n.cycles(images*g.depth.largest(), channels) + images*channels*(solveCycles+2*remoteCycles*n.Pixels/pixelsAtOnce)
	})
}

// inTwoPhases is for fewer images than cores. The first phase finds each patch's moments,
// and the second adds them up in the order that measure does, so the bits are the same.
func (n *normaliser) inTwoPhases(g grid, y matrix) {
	patches, width := numeric.CeilDiv(n.Pixels, pixelsAtOnce), padded(n.channels)
	table := n.reserveShared(n.Batch * patches * 2 * width)
	row := func(image, pixel int) simd.Addr { return table.at((image*patches + pixel/pixelsAtOnce) * 2 * width) }
	n.across(g, func(cell cell, _ worker) {
		for image := cell.rows.first; image < cell.rows.end(); image++ {
			for p := range n.patches(image, cell.depth, cell.cols) {
				assign(matrix{row(image, p.pixel).Plus(p.channel), width}, matrix{}, 2, p.channels)
				n.moments(row(image, p.pixel), p)
			}
		}
	})
	n.across(g, func(cell cell, w worker) {
		for image := cell.rows.first; image < cell.rows.end(); image++ {
			for i, column := range [...]int{sums, squares} {
				parts := matrix{row(image, 0).Plus(i*width + cell.cols.first), 2 * width}
				n.sumColumns(n.column(w, column, cell.cols.first), true, parts, patches, cell.cols.len)
			}
			n.solve(w, image, cell.cols)
			n.apply(w, y, image, cell.depth, cell.cols)
		}
	})
}
