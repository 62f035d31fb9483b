package diffusion

import (
	"cmp"
	"errors"
	"math"

	"gorgonia.org/tensor"

	"github.com/mote/mote/internal/drawing"
)

// Edit starts from pictures, and not from pure noise. Image i takes picture i and mask i,
// each modulo their number.
type Edit struct {
	// Pictures is float32 [N,C,H,W] in [-1, 1], or within [Model.Limit] if that is wider.
	Pictures *tensor.Dense
	// Strength is the share of the schedule's timesteps that the pictures are noised through
	// (Meng et al., 2022). At 0 they stay as they are, and at 1 nothing is left of them.
	Strength float64
	// Masks, if set, is float32 [N,1,H,W]: 1 where to paint, 0 where to keep the picture, or between.
	// The kept pixels replace the predicted ones at every step (Wang et al., 2023).
	Masks *tensor.Dense
}

func (e *Edit) masked() bool { return e != nil && e.Masks != nil }

func (e *Edit) check(m *Model) error {
	switch {
	case e == nil:
		return nil
	case e.Pictures == nil:
		return errors.New("an edit needs pictures")
	}
	s := m.Shape(1)
	err := drawing.Check("the pictures", e.Pictures, s.Channels, s.Height, s.Width, -m.Limit(), m.Limit())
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

// timesteps returns how many of a schedule's timesteps the sampler must cross.
func (e *Edit) timesteps(s Schedule) int {
	if e == nil || !(e.Strength < 1) {
		return s.Timesteps
	}
	return int(math.Round(max(e.Strength, 0) * float64(s.Timesteps)))
}

// editor prepares the start of each image of an edit.
type editor struct {
	pictures, masks []float32
	channels        int
	alphaBar        float64 // at the start
}

func newEditor(e *Edit, m *Model, updates []update) *editor {
	if e == nil {
		return nil
	}
	f := m.frame()
	ed := &editor{pictures: extended(f, floatsOf(e.Pictures), 1), masks: extended(f, floatsOf(e.Masks), 1), channels: m.UNet.InChannels}
	if len(updates) == 0 {
		ed.alphaBar = 1
	} else if e.Strength < 1 {
		ed.alphaBar = m.Schedule.AlphaBars()[updates[0].timestep]
	}
	return ed
}

// start turns an item's noise into its noised picture, and gives its mask to a row of the stepper.
func (e *editor) start(noise []float32, item int, s *stepper, row int) {
	picture, signal, sigma := nth(e.pictures, item, len(noise)), float32(math.Sqrt(e.alphaBar)), float32(math.Sqrt(1-e.alphaBar))
	for i, v := range picture {
		noise[i] = signal*v + sigma*noise[i]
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
