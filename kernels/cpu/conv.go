package cpu

import (
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

// widenedAtOnce is how many input channels of stored taps fit the L1 cache.
const widenedAtOnce = simd.Slack

// convolver is the forward pass. It splits the tiles and the output channels.
type convolver struct {
	winograd
	blocking
	x, bias, y, addend    simd.Addr
	weights               weights
	widened               scratch
	norm                  *normaliser // of x, which is then made in scratch memory an image at a time
	image                 scratch
	inputs, filters, sums stacks
}

func (w winograd) forwardGrid(images int) grid {
	return w.split(images*w.input.tilesPerImage(), w.out, simd.Slack, func(tiles, out int) int {
		const fewest = 4 // rows that keep a product busy
		return w.Points*max(tiles, fewest)*w.in*padded(out)/productsByCycle + transformCycles*(tiles*(w.in+out)+w.in*out) +
			scattered(tiles*(w.Step*w.Step*w.in+w.Out*w.Out*out), out, w.out)
	})
}

// canJoin reports whether a group norm is better made by the convolution that reads it. Alone it waits for memory,
// which products have time to fetch. Threads that share an image would each normalise it.
func (c *compiler) canJoin(norm, conv kernels.Call) bool {
	n, isNorm := norm.Kernel.(kernels.GroupNorm)
	k, isConv := conv.Kernel.(kernels.Conv)
	if !norm.ForNext || !isNorm || !isConv || norm.Check() != nil || conv.Check() != nil {
		return false
	}
	w := c.winograd(k)
	g := w.forwardGrid(k.Batch)
	return conv.In[0] == norm.Out[0] && n.Batch == k.Batch && n.Channels.Total() == k.In &&
		g.cols.parts == 1 && g.rows.parts <= k.Batch && !overlap(c.footprint(norm).reads, c.footprint(conv).writes)
}

func (c *compiler) conv(k kernels.Conv) {
	w := c.winograd(k)
	g := w.forwardGrid(k.Batch)
	b := w.block(g.rows.largest(), w.in, g.cols.largest())
	f := &convolver{
		winograd: w, blocking: b, x: c.in[0], weights: c.weights(k), bias: c.in[2], y: c.out[0], addend: c.addend[0],
		inputs: w.reserveStacks(b.depths, b.tiles, b.depth), filters: w.reservePieces(b, b.depth, b.width), sums: w.reserveStack(b.tiles, b.width),
	}
	if f.weights.stored != nil {
		f.widened = c.reserve(9 * widenedAtOnce * panelWidth)
	}
	if norm := c.deferred; norm != nil {
		f.norm, f.image = c.normaliser(norm.Kernel.(kernels.GroupNorm), c.addresses(norm.In)), c.reserve(w.input.imageWords())
	}
	c.across(g, f.run)
}

func (f *convolver) run(cell cell, w worker) {
	for _, tiles := range cell.rows.pieces(f.tiles) {
		for image, some := range f.input.byImage(tiles) {
			x := f.x
			if f.norm != nil {
				x = f.normalise(w, image, block{some, cell.rows})
			}
			for i, in := range (span{0, f.in}).pieces(f.depth) {
				f.input.gather(f.Input, f.inputs.at(w, i).from(some.first-tiles.first, 0), x, some, in)
			}
		}
		for panel, out := range cell.cols.pieces(f.width) {
			f.panel(w, block{tiles, cell.rows}, panel, out)
		}
	}
}

// normalise makes the pixels that some tiles of an image are the first to reach. It returns where the batch would start.
func (f *convolver) normalise(w worker, image int, tiles block) simd.Addr {
	x, channels := w.at(f.image).Plus(-image*f.input.imageWords()), span{0, f.in}
	pixels := f.input.reached(tiles.span)
	pixels.first -= image * f.norm.Pixels
	if tiles.isFirst() || tiles.first == image*f.input.tilesPerImage() {
		f.norm.measure(w, image, channels)
		pixels = span{0, pixels.end()}
	}
	f.norm.apply(w, matrix{x, f.in}, image, pixels, channels)
	return x
}

// nextInputs returns the memory that the next block reads. A norm reads a whole image ahead.
func (f *convolver) nextInputs(tiles block) (first, second region) {
	if f.norm == nil {
		return f.input.fresh(f.x, tiles.next()), region{}
	}
	pixels := f.input.reached(span{tiles.first + max(f.input.tilesPerImage(), tiles.len), tiles.len}.within(tiles.all))
	return f.norm.xs[0].region(pixels), f.norm.xs[1].region(pixels)
}

func (f *convolver) panel(w worker, tiles block, panel int, out span) {
	sums := f.sums.at(w, 0)
	nextX, joinedX := f.nextInputs(tiles)
	y, addend := f.output.fresh(f.y, tiles.span), region{}
	if f.addend != f.y {
		addend = f.output.fresh(f.addend, tiles.span)
	}
	for i, in := range (span{0, f.in}).pieces(f.depth) {
		piece := panel*f.depths + i
		filters := f.filters.at(w, piece)
		if tiles.isFirst() || !f.keep {
			for _, some := range in.pieces(widenedAtOnce) {
				f.filter(filters.from(some.first-in.first, 0), f.piece(f.weights, w.at(f.widened), some, out), some.len, out.len)
			}
		}
		p := product{rows: tiles.len, cols: out.len, depth: in.len, addend: addendUnless(i == 0, sums.Addr)}
		// Of the two factors, one was made just now, and the other must be fetched.
		inputs, streamed := f.inputs.at(w, i), filters
		if !f.keep {
			streamed = inputs
		}
		f.products(p, inputs, filters, sums, streamed,
			nextX.piece(piece, f.pieces), joinedX.piece(piece, f.pieces), y.piece(piece, f.pieces), addend.piece(piece, f.pieces))
	}
	f.output.scatter(f.Output, f.y, f.addend, f.bias, sums, tiles.span, out)
}
