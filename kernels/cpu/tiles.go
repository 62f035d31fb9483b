package cpu

import (
	"iter"
	"math"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

// tiling lays square tiles over an image.
type tiling struct {
	height, width, channels int
	down, across            int // tiles
	side, step, border      int
}

func (t tiling) tilesPerImage() int { return t.down * t.across }
func (t tiling) imageWords() int    { return t.height * t.width * t.channels }

// tiled is a tiling with its list of pixels, as simd.Transform reads it.
type tiled struct {
	tiling
	pixels simd.Addr
}

func (c *compiler) tiled(t tiling) tiled {
	if t.imageWords() > math.MaxInt32/4 {
		c.fail("one %d×%d image of %d channels is more than 2 GB", t.height, t.width, t.channels)
	}
	if c.pixelLists[t] == 0 {
		area := t.side * t.side
		c.pixelLists[t] = c.alloc(t.tilesPerImage() * area)
		if c.err != nil {
			return tiled{t, 0}
		}
		list := c.pixelLists[t].Ints(t.tilesPerImage() * area)
		for i := range list {
			row := i/area/t.across*t.step - t.border + i%area/t.side
			col := i/area%t.across*t.step - t.border + i%t.side
			list[i] = -1
			if row >= 0 && row < t.height && col >= 0 && col < t.width {
				list[i] = int32(4 * (row*t.width + col) * t.channels)
			}
		}
	}
	return tiled{t, c.pixelLists[t]}
}

// stack is one matrix for each point of a scheme.
type stack struct {
	matrix
	next int
}

// stackWords is the distance between a stack's matrices.
func stackWords(rows, cols int) int { return oddLines(rows * padded(cols)) }

func newStack(start simd.Addr, rows, cols int) stack {
	return stack{matrix{start, padded(cols)}, stackWords(rows, cols)}
}

func (s stack) from(row, col int) stack { return stack{s.matrix.from(row, col), s.next} }

func (s stack) point(i int) matrix { return s.matrix.from(0, i*s.next) }

// byImage cuts some tiles of a batch where an image ends.
func (t tiling) byImage(tiles span) iter.Seq2[int, span] {
	return func(yield func(int, span) bool) {
		each := t.tilesPerImage()
		for image := tiles.first / each; image*each < tiles.end(); image++ {
			if !yield(image, tiles.within(span{image * each, each})) {
				return
			}
		}
	}
}

// gather transforms some channels of some tiles of the batch x into the rows of dst.
func (t tiled) gather(transform func(simd.Transform), dst stack, x simd.Addr, tiles, channels span) {
	for image, some := range t.byImage(tiles) {
		transform(simd.Transform{
			Tiles: some.len, Channels: channels.len, Pixels: t.pixelsOf(image, some), X: x.Plus(image*t.imageWords() + channels.first),
			Y: dst.from(some.first-tiles.first, 0).Addr, YTile: dst.stride, YPoint: dst.next,
		})
	}
}

// scatter transforms the rows of src into some channels of some tiles of the batch y.
func (t tiled) scatter(transform func(simd.Transform), y, addend, bias simd.Addr, src stack, tiles, channels span) {
	for image, some := range t.byImage(tiles) {
		at := image*t.imageWords() + channels.first
		transform(simd.Transform{
			Tiles: some.len, Channels: channels.len, Pixels: t.pixelsOf(image, some),
			X: src.from(some.first-tiles.first, 0).Addr, XTile: src.stride, XPoint: src.next,
			Y: y.Plus(at), Addend: addend.Plus(at), Bias: bias.Plus(channels.first),
		})
	}
}

// pixelsOf returns the list for some tiles of an image.
func (t tiled) pixelsOf(image int, tiles span) simd.Addr {
	return t.pixels.Plus((tiles.first - image*t.tilesPerImage()) * t.side * t.side)
}

// reached returns the pixels of the batch, in whole rows, that these tiles reach and
// earlier ones do not.
func (t tiled) reached(tiles span) span {
	reach := func(tiles int) int {
		image, tileRows := tiles/t.tilesPerImage(), numeric.CeilDiv(tiles%t.tilesPerImage(), t.across)
		rows := 0
		if tileRows > 0 {
			rows = min((tileRows-1)*t.step+t.side-t.border, t.height)
		}
		return (image*t.height + rows) * t.width
	}
	return span{reach(tiles.first), reach(tiles.end()) - reach(tiles.first)}
}

// fresh returns the memory of those pixels in the batch x.
func (t tiled) fresh(x simd.Addr, tiles span) region {
	return matrix{x, t.channels}.region(t.reached(tiles))
}
