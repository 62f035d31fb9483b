package evaluate

import (
	"math/rand/v2"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/nn"
)

const (
	mirrorings = 4 // none, left to right, top to bottom, and both
	sketchSide = 7
	shiftShare = 14 // an image moves by up to its side over this
)

// The flaws that lessons add.
const (
	flawless = iota - 1
	noisy
	blurred
	rounded
	warped
)

// flawCount returns how many of the flaws, in order, the classifier is taught.
func (c *Classifier) flawCount() int {
	if c.learnsShape {
		return warped + 1
	}
	return blurred + 1
}

// lessons makes a classifier's batches and their targets, from shuffled epochs.
type lessons struct {
	*Classifier
	images *datasets.Images
	random *rand.Rand
	order  []int // what is left of the epoch

	// For a batch.
	drawn  []lesson
	pixels []uint8
	noise  []float32

	x, scores, sketches, flaws, outlines input
}

// lesson is the random choices for one image.
type lesson struct {
	pose
	image, flaw int
	amount      float32    // of the flaw, from 0 to 1
	phases      [2]float64 // of a warp
}

// input is one of a graph, with its values on the host.
type input struct {
	nn.Value
	values []float32
}

func (in input) row(i int) []float32 { return rowOf(in.values, i, in.Shape()[0]) }

func newLessons(c *Classifier, images *datasets.Images, g *nn.Graph, n network) *lessons {
	target := func(of nn.Value) input { return input{g.Input("target", of.Shape()...), make([]float32, of.Len())} }
	l := &lessons{
		Classifier: c, images: images, random: philox.Stream{Purpose: philox.Lessons}.Rand(),
		drawn: make([]lesson, n.x.Shape()[0]), pixels: make([]uint8, n.x.Len()), noise: make([]float32, n.x.Len()),
		x: input{n.x, make([]float32, n.x.Len())}, scores: target(n.scores), sketches: target(n.sketch), flaws: target(n.flaws),
	}
	if c.learnsShape {
		l.outlines = target(n.outline)
	}
	return l
}

// send fills the inputs of the next step.
func (l *lessons) send(plan *nn.Plan) error {
	clear(l.scores.values)
	clear(l.flaws.values)
	for row := range l.drawn {
		l.drawn[row] = l.draw(row)
	}
	if err := parallel.Try(len(l.drawn), l.prepare); err != nil {
		return err
	}
	inputs := []input{l.x, l.scores, l.sketches, l.flaws}
	if l.learnsShape {
		inputs = append(inputs, l.outlines)
	}
	for _, in := range inputs {
		if err := plan.Set(in.Value, in.values); err != nil {
			return err
		}
	}
	return nil
}

// draw makes a row's choices, which must come from the one stream in order.
func (l *lessons) draw(row int) (d lesson) {
	if len(l.order) == 0 {
		l.order = l.random.Perm(l.images.Count)
	}
	d.image, l.order = l.order[0], l.order[1:]
	shift := func(side int) int { return l.random.IntN(2*(side/shiftShare)+1) - side/shiftShare }
	d.down, d.right = shift(l.height), shift(l.width)
	if l.classes > 0 {
		l.scores.row(row)[l.images.Labels[d.image]] = 1
	} else {
		d.mirroring = l.random.IntN(mirrorings)
		l.scores.row(row)[d.mirroring] = 1
	}
	if d.flaw = l.random.IntN(2 * l.flawCount()); d.flaw < l.flawCount() { // half stay clean
		d.amount = l.random.Float32()
		l.flaws.row(row)[d.flaw] = d.amount
	} else {
		d.flaw = flawless
	}
	if d.flaw == warped {
		d.phases = [2]float64{l.random.Float64(), l.random.Float64()}
	}
	noise := rowOf(l.noise, row, len(l.drawn))
	if d.flaw == noisy {
		for i := range noise {
			noise[i] = 2*l.random.Float32() - 1
		}
	}
	return d
}

func (l *lessons) prepare(row int) error {
	d, x := l.drawn[row], l.x.row(row)
	pixels := l.pixels[row*len(x):][:len(x)]
	if err := l.images.Read(pixels, d.image); err != nil {
		return err
	}
	l.place(x, pixels, d.pose)
	l.sketch(l.sketches.row(row), x)
	switch d.flaw {
	case noisy:
		for i, noise := range rowOf(l.noise, row, len(l.drawn)) {
			x[i] = min(max(x[i]+d.amount*noise, -1), 1)
		}
	case blurred:
		l.blur(x, d.amount)
	case rounded:
		l.round(x, d.amount)
	case warped:
		l.warp(x, d.amount, d.phases)
	}
	if l.learnsShape {
		l.outline(l.outlines.row(row), x)
	}
	return nil
}

func (l *lessons) blur(x []float32, amount float32) {
	// Smoothing each way along each axis blurs without shifting.
	line, pull := l.width*l.channels, amount/2
	smooth := func(values []float32, stride int) {
		for i := stride; i < len(values); i++ {
			values[i] += pull * (values[i-stride] - values[i])
		}
		for i := len(values) - stride - 1; i >= 0; i-- {
			values[i] += pull * (values[i+stride] - values[i])
		}
	}
	for y := range l.height {
		smooth(x[y*line:][:line], l.channels)
	}
	smooth(x, line)
}

// pose is a shift in pixels, and one of the mirrorings.
type pose struct{ down, right, mirroring int }

// place writes an image in a pose. Its edges are repeated into any gap.
func (c *Classifier) place(dst []float32, pixels []uint8, p pose) {
	source := func(at, shift, size int, mirrored bool) int {
		if mirrored {
			at = size - 1 - at
		}
		return min(max(at-shift, 0), size-1)
	}
	for y := range c.height {
		line := pixels[source(y, p.down, c.height, p.mirroring&2 != 0)*c.width*c.channels:]
		for x := range c.width {
			for channel, b := range line[source(x, p.right, c.width, p.mirroring&1 != 0)*c.channels:][:c.channels] {
				dst[(y*c.width+x)*c.channels+channel] = level(b)
			}
		}
	}
}

// sketch writes the means of an image over a coarse grid.
func (c *Classifier) sketch(dst, image []float32) {
	rows, columns := min(c.height, sketchSide), min(c.width, sketchSide)
	share := float32(rows*columns) / float32(c.height*c.width)
	clear(dst)
	for y := range c.height {
		line := dst[y*rows/c.height*columns*c.channels:]
		for x := range c.width {
			cell := line[x*columns/c.width*c.channels:]
			for channel, v := range image[(y*c.width+x)*c.channels:][:c.channels] {
				cell[channel] += share * v
			}
		}
	}
}
