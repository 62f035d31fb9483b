package source

import (
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels"
)

// window is how a product gathers a source image; see conv.cuh. Both axes have the same taps.
type window struct {
	batch          int
	source, result [2]int // height and width
	step, spread   int
	side           int
	border         [2]int    // by phase
	taps           [2][4]int // by phase and tap: a bit for each of the layer's own taps that falls there
}

// pointwise is the window of a linear layer.
func pointwise(rows int) window {
	return window{batch: rows, source: [2]int{1, 1}, result: [2]int{1, 1}, step: 1, spread: 1, side: 1, taps: [2][4]int{{1}}}
}

// windows returns those of a convolution and of its transpose, which gives the gradient of the input.
func windows(k kernels.Conv) (forward, backward window) {
	height, width := k.OutSize()
	forward = window{batch: k.Batch, source: [2]int{k.Height, k.Width}, result: [2]int{height, width}, step: 1, spread: 1}
	switch k.Resample {
	case kernels.Up:
		forward.spread = 2
	case kernels.Down, kernels.DownUnpadded:
		forward.step = 2
	}
	backward = window{batch: k.Batch, source: forward.result, result: forward.source, step: forward.spread, spread: forward.step}
	forward.findTaps(func(result, source, tap int) bool { return k.Source(result, tap) == source })
	backward.findTaps(func(result, source, tap int) bool { return k.Source(source, tap) == result })
	return forward, backward
}

// findTaps looks round the first position for the pixels that a tap of the layer joins to each phase's result.
func (w *window) findTaps(joins func(result, source, tap int) bool) {
	const reach = 2
	for phase := range w.spread {
		for source := -reach; source <= reach; source++ {
			for tap := range 3 {
				if !joins(phase, source, tap) {
					continue
				}
				if w.taps[phase][0] == 0 {
					w.border[phase] = -source
				}
				w.taps[phase][source+w.border[phase]] |= 1 << tap
				w.side = max(w.side, source+w.border[phase]+1)
			}
		}
	}
}

func (w window) phases() int { return w.spread * w.spread }

func (w window) grid() (height, width int) {
	return numeric.CeilDiv(w.result[0], w.spread), numeric.CeilDiv(w.result[1], w.spread)
}

func (w window) positions() int {
	height, width := w.grid()
	return w.batch * height * width
}

func (w window) sourcePixels() int { return w.batch * w.source[0] * w.source[1] }

// tapsAt returns a bit for each of the layer's nine matrices whose sum is that of a phase's tap.
func (w window) tapsAt(phase, tap int) (bits int) {
	rows, columns := w.taps[phase/2][tap/w.side], w.taps[phase%2][tap%w.side]
	for row := range 3 {
		bits |= (rows >> row & 1) * columns << (3 * row)
	}
	return bits
}

func (w window) sizes(channels kernels.Joined) sizes {
	height, width := w.grid()
	return sizes{
		"Height": w.source[0], "Width": w.source[1], "In0": channels[0], "In1": channels[1], "OutHeight": w.result[0], "OutWidth": w.result[1],
		"GridHeight": height, "GridWidth": width, "Step": w.step, "Spread": w.spread, "Side": w.side, "Border0": w.border[0], "Border1": w.border[1],
	}
}
