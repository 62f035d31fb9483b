package cpu

// Convolution by Winograd's minimal filtering (Lavin and Gray 2016). For a tile d of the input and a filter g,
//
//	y = Aᵀ·[(G·g·Gᵀ) ⊙ (Bᵀ·d·B)]·A
//
// The sum over channels makes each point of ⊙ a matrix product. internal/simd/gen/scheme.go has A, B and G.

import (
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

// winograd is a convolution cut into tiles. A block of tiles goes through the input
// transform, one matrix product for each point, and the output transform, in cache.
type winograd struct {
	*compiler
	*simd.Scheme
	input, output tiled
	in, out       int // channels
}

func (c *compiler) winograd(k kernels.Conv) winograd {
	height, width := k.OutSize()
	// An image's bits depend on the scheme, so the batch has no say in it.
	points := func(s *simd.Scheme) int {
		return numeric.CeilDiv(height, s.Out) * numeric.CeilDiv(width, s.Out) * s.Points
	}
	scheme, border := &c.Same, 1
	if 9*points(&c.Wide) < 8*points(scheme) { // Its transforms cost more.
		scheme = &c.Wide
	}
	switch k.Resample {
	case kernels.Up:
		scheme = &c.Up
	case kernels.Down:
		scheme = &c.Down
	case kernels.DownUnpadded:
		scheme, border = &c.Down, 0
	}
	down, across := numeric.CeilDiv(height, scheme.Out), numeric.CeilDiv(width, scheme.Out)
	return winograd{
		compiler: c, Scheme: scheme, in: k.In, out: k.Out,
		input:  c.tiled(tiling{k.Height, k.Width, k.In, down, across, scheme.In, scheme.Step, border}),
		output: c.tiled(tiling{height, width, k.Out, down, across, scheme.Out, scheme.Out, 0}),
	}
}

// blocking is how a worker goes through its tiles and its share of the weights. The
// weights go in pieces: a panel of channels by a stretch of those that products sum over.
type blocking struct {
	tiles          int // in a block
	width, depth   int // of a piece
	depths, pieces int // pieces in a panel, and in all
	// keep says that the transformed weights are made once and read by each block.
	// Otherwise each piece is made when it is needed, and never leaves the cache.
	keep bool
}

func (w winograd) block(tiles, depth, width int) blocking {
	const (
		mostKeptBytes = 6 << 20 // beyond this, reading them costs more than making them again
		mostTiles     = 64
		keptTiles     = 24 // in a block that reads them
	)
	// Processors with wider vectors have larger L2 caches too.
	b := blocking{
		tiles: evenly(tiles, mostTiles), width: min(width, padded(evenly(width, panelWidth))), depth: min(depth, max(4*w.Lanes, 32)),
		keep: tiles > mostTiles && 4*w.Points*depth*padded(width) <= mostKeptBytes,
	}
	if b.keep {
		b.tiles, b.depth = keptTiles, min(depth, padded(evenly(depth, panelDepth)))
	}
	b.depths = numeric.CeilDiv(depth, b.depth)
	b.pieces = b.depths * numeric.CeilDiv(width, b.width)
	return b
}

// block is some of a worker's tiles.
type block struct {
	span
	all span
}

func (b block) isFirst() bool { return b.first == b.all.first }
func (b block) isLast() bool  { return b.end() == b.all.end() }
func (b block) next() span    { return span{b.end(), b.len}.within(b.all) }

// stacks is room in each worker's memory for stacks of one size.
type stacks struct {
	start      scratch
	rows, cols int
	words      int // between stacks; 0 if they all share one place
}

func (w winograd) reserveStack(rows, cols int) stacks {
	return stacks{w.reserve(w.Points * stackWords(rows, cols)), rows, cols, 0}
}

func (w winograd) reservePieces(b blocking, rows, cols int) stacks {
	if !b.keep {
		return w.reserveStack(rows, cols)
	}
	return w.reserveStacks(b.pieces, rows, cols)
}

func (w winograd) reserveStacks(count, rows, cols int) stacks {
	words := w.Points * stackWords(rows, cols)
	return stacks{w.reserve(count * words), rows, cols, words}
}

func (s stacks) at(w worker, i int) stack {
	return newStack(w.at(s.start).Plus(i*s.words), s.rows, s.cols)
}

// filter transforms some rows and columns of each of nine matrices of taps.
func (w winograd) filter(dst, taps stack, rows, cols int) {
	const ahead = 8 // Rows of a piece are too short, and too far apart, for the processor to foresee.
	w.Filter(simd.Transform{
		Tiles: rows, Channels: cols,
		X: taps.Addr, XTile: taps.stride, XPoint: taps.next, XAhead: ahead * taps.stride,
		Y: dst.Addr, YTile: dst.stride, YPoint: dst.next,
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
		if g.Count = min(numeric.CeilDiv(left*r.words, max(words, 1)), left); g.Count > 0 {
			g.Later, g.LaterBytes = r.start, r.pace(steps*g.Count)
			w.Gemm(g)
			g.A, g.B, g.C = g.A.Plus(g.Count*g.ANext), g.B.Plus(g.Count*g.BNext), g.C.Plus(g.Count*g.CNext)
			g.Addend, g.Soon = g.Addend.Plus(g.Count*g.CNext), g.Soon.Plus(g.Count*g.SoonNext)
			left, words = left-g.Count, words-r.words
		}
	}
	if left > 0 {
		g.Count = left
		w.Gemm(g)
	}
}
