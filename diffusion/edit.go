package diffusion

import (
	"cmp"
	"errors"
	"slices"

	"gorgonia.org/tensor"

	"github.com/mote/mote/internal/drawing"
)

// Edit starts from pictures, and not from pure noise. Image i takes picture i and mask i,
// each modulo their number.
type Edit struct {
	// Pictures is float32, of the shape [Model.Dims] and within [Model.Limit].
	Pictures *tensor.Dense
	// Strength is the share of the objective's path that the pictures are noised through
	// (Meng et al., 2022). At 0 they stay as they are, and at 1 nothing is left of them.
	Strength float64
	// Masks, if set, is float32 [N,1,H,W]: 1 where to paint, 0 where to keep the picture, or between.
	// The kept pixels replace the predicted ones at every step (Wang et al., 2023).
	Masks *tensor.Dense
	// Blend replaces the kept pixels of x, and not of the prediction: after every step they become the picture
	// under its starting noise (Avrahami et al., 2023). That is how diffusers inpaints.
	Blend bool
}

func (e *Edit) masked() bool { return e != nil && e.Masks != nil }

func (e *Edit) check(m *Model) error {
	switch {
	case e == nil:
		return nil
	case e.Pictures == nil:
		return errors.New("an edit needs pictures")
	}
	s, pictures := m.Shape(1), e.Pictures
	if pictures.Dims() > 0 && slices.Equal(pictures.Shape()[1:], m.Dims(1)[1:]) && pictures.Dtype() == tensor.Float32 {
		pictures = imageTensor(m.Shape(pictures.Shape()[0]), floatsOf(pictures))
	}
	err := drawing.Check("the pictures", pictures, s.Channels, s.Height, s.Width, -m.Limit(), m.Limit())
	if e.Masks != nil && !slices.Equal(m.codeShape()[1:], m.Dims(1)[2:]) {
		return errors.New("a mask needs a codec that keeps each pixel in its place: leave the mask out")
	}
	if e.Masks != nil {
		err = cmp.Or(err, drawing.Check("the masks", e.Masks, 1, s.Height, s.Width, 0, 1))
	}
	return err
}

// floatsOf returns a tensor's values in order, even if it is a view. Those of nil are nil.
func floatsOf(t *tensor.Dense) []float32 {
	if t == nil {
		return nil
	}
	return t.Materialize().(*tensor.Dense).Float32s()
}

// nth returns run i of n values, going round as often as it takes.
func nth(values []float32, i, n int) []float32 { return values[i%(len(values)/n)*n:][:n] }

// share returns how much of the path the sampler must cross.
func (e *Edit) share() float64 {
	if e == nil || !(e.Strength < 1) {
		return 1
	}
	return max(e.Strength, 0)
}

// editor prepares the start of each image of an edit.
type editor struct {
	pictures, masks []float32
	channels        int
}

func newEditor(e *Edit, m *Model) (*editor, error) {
	f, size := m.frame(), sizeOf(m.codeShape())
	codes := make([]float32, e.Pictures.Shape()[0]*size)
	for i, picture := range slices.Collect(slices.Chunk(floatsOf(e.Pictures), sizeOf(m.Dims(1)[1:]))) {
		if err := m.codec().Encode(nth(codes, i, size), picture); err != nil {
			return nil, err
		}
	}
	return &editor{pictures: extended(f, codes, 1), masks: extended(f, floatsOf(e.Masks), 1), channels: m.channels()}, nil
}

// start adds an item's picture to its noise, and gives its mask to a row of the stepper.
func (e *editor) start(noise []float32, signal float32, item int, s *stepper, row int) {
	picture := nth(e.pictures, item, len(noise))
	for i, v := range picture {
		noise[i] += signal * v
	}
	if e.masks == nil {
		return
	}
	transpose(s.kept.row(row, s.batch), picture, e.channels)
	shares := s.shares.row(row, s.batch)
	for pixel, paint := range nth(e.masks, item, len(shares)/2) {
		shares[2*pixel], shares[2*pixel+1] = paint, 1-paint
	}
}
