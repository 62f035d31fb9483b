package cpu

import (
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

// winograd is a convolution cut into tiles. A block of tiles goes through the input
// transform, one matrix product for each point, and the output transform, in cache.
type winograd struct {
	*compiler
	kernels.Conv
	*simd.Scheme
	input, output tiled
	in, out       int // channels
}

func (c *compiler) winograd(k kernels.Conv) winograd {
	scheme, border := &c.Same, 1
	switch k.Resample {
	case kernels.Up:
		scheme = &c.Up
	case kernels.Down:
		scheme = &c.Down
	case kernels.DownUnpadded:
		scheme, border = &c.Down, 0
	}
	height, width := k.OutSize()
	down, across := ceilDiv(height, scheme.Out), ceilDiv(width, scheme.Out)
	return winograd{
		compiler: c, Conv: k, Scheme: scheme, in: k.In, out: k.Out,
		input:  c.tiled(tiling{k.Height, k.Width, k.In, down, across, scheme.In, scheme.Step, border}),
		output: c.tiled(tiling{height, width, k.Out, down, across, scheme.Out, scheme.Out, 0}),
	}
}

// blocking is how a worker goes through its tiles and its share of the weights.
type blocking struct {
	tiles int // in a block
	depth int // channels that one product sums over
	// keep says that the transformed weights are made once and read by each block.
	// Otherwise each piece is made when it is needed, and never leaves the cache.
	keep bool
}

func (w winograd) blocking(tiles, depth, width int) blocking {
	const (
		mostKeptBytes = 6 << 20 // beyond this, reading them costs more than making them again
		mostTiles     = 64
		shortDepth    = 32
	)
	if tiles <= mostTiles || 4*w.Points*depth*padded(width) > mostKeptBytes {
		return blocking{tiles: evenly(tiles, mostTiles), depth: min(depth, shortDepth)}
	}
	// Processors with wider vectors have larger L2 caches too.
	return blocking{tiles: max(3*w.Lanes, 24), depth: min(depth, padded(evenly(depth, panelDepth))), keep: true}
}

// pieces is room for the transformed weights, as stacks of a fixed size.
type pieces struct {
	start      scratch
	rows, cols int
	words      int // between pieces; 0 if they all share one place
}

func (w winograd) reservePieces(b blocking, count, rows, cols int) pieces {
	words := w.Points * stackWords(rows, cols)
	if !b.keep {
		return pieces{w.reserve(words), rows, cols, 0}
	}
	return pieces{w.reserve(count * words), rows, cols, words}
}

func (p pieces) at(wk worker, i int) stack {
	return newStack(wk.at(p.start).Plus(i*p.words), p.rows, p.cols)
}

// filter transforms some rows and columns of each of nine matrices of taps.
func (w winograd) filter(dst, taps stack, rows, cols int) {
	w.Filter(simd.Transform{
		Tiles: rows, Channels: cols,
		X: taps.Addr, XTile: taps.stride, XPoint: taps.next, Y: dst.Addr, YTile: dst.stride, YPoint: dst.next,
	})
}

func (w winograd) taps(weights simd.Addr) stack { return stack{matrix{weights, w.out}, w.in * w.out} }

// products makes p for each point. Meanwhile it fetches the next matrix of streamed,
// and the regions, from memory.
func (w winograd) products(p product, a, b, y, streamed stack, regions ...region) {
	p.a, p.b, p.y = a.matrix, b.matrix, y.matrix
	g := p.gemm()
	g.ANext, g.BNext, g.CNext = a.next, b.next, y.next
	steps := w.steps(&g)
	g.Soon, g.SoonNext, g.SoonBytes = streamed.Plus(streamed.next), streamed.next, region{words: streamed.next}.pace(steps)
	words := 0
	for _, r := range regions {
		words += r.words
	}
	left := w.Points
	for _, r := range regions {
		if g.Count = min(ceilDiv(left*r.words, max(words, 1)), left); g.Count > 0 {
			g.Later, g.LaterBytes = r.start, r.pace(steps*g.Count)
			w.Gemm(g)
			g.A, g.B, g.C = g.A.Plus(g.Count*g.ANext), g.B.Plus(g.Count*g.BNext), g.C.Plus(g.Count*g.CNext)
			g.Addend, g.Soon = g.Addend.Plus(g.Count*g.CNext), g.Soon.Plus(g.Count*g.SoonNext)
			left, words = left-g.Count, words-r.words
		}
	}
	if g.Count = left; left > 0 {
		w.Gemm(g)
	}
}

// conv splits the tiles and the output channels.
func (c *compiler) conv(k kernels.Conv) {
	w := c.winograd(k)
	x, taps, bias, y, addend := c.in[0], w.taps(c.in[1]), c.in[2], c.out[0], c.addend[0]
	g := c.split(k.Batch*w.input.tilesPerImage(), w.out, simd.Slack, func(tiles, out int) int {
		return w.Points*tiles*w.in*padded(out)/productsByCycle + transformCycles*(tiles*(w.in+out)+w.in*out)
	})
	b, width := w.blocking(g.rows.largest(), w.in, g.cols.largest()), min(g.cols.largest(), panelWidth)
	depths := ceilDiv(w.in, b.depth)
	count := ceilDiv(g.cols.largest(), width) * depths
	filters := w.reservePieces(b, count, b.depth, width)
	inputs, sums := c.reserve(w.Points*stackWords(b.tiles, w.in)), c.reserve(w.Points*stackWords(b.tiles, width))
	c.across(g, func(cell cell, wk worker) {
		v, m := newStack(wk.at(inputs), b.tiles, w.in), newStack(wk.at(sums), b.tiles, width)
		for block, tiles := range cell.rows.pieces(b.tiles) {
			w.input.gather(w.Input, v, x, tiles, span{0, w.in})
			nextX := w.input.fresh(x, span{tiles.end(), b.tiles}.within(cell.rows))
			thisY, thisAddend := w.output.fresh(y, tiles), region{}
			if addend != y {
				thisAddend = w.output.fresh(addend, tiles)
			}
			for panel, out := range cell.cols.pieces(width) {
				for i, in := range (span{0, w.in}).pieces(b.depth) {
					piece := panel*depths + i
					u := filters.at(wk, piece)
					if block == 0 || !b.keep {
						w.filter(u, taps.from(in.first, out.first), in.len, out.len)
					}
					p := product{rows: tiles.len, cols: out.len, depth: in.len, addend: addendUnless(i == 0, m.Addr)}
					w.products(p, v.from(0, in.first), u, m, u, nextX.piece(piece, count), thisY.piece(piece, count), thisAddend.piece(piece, count))
				}
				w.output.scatter(w.Output, y, addend, bias, m, tiles, out)
			}
		}
	})
}
