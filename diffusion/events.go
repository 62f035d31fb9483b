package diffusion

import (
	"fmt"

	"github.com/mote/mote/internal/tensorboard"
)

// events repeats the metrics and the previews for TensorBoard. Its first failure is a warning, and ends it.
type events struct {
	writer *tensorboard.Writer // nil if nothing is written
	warn   func(error)
}

// open is for a run that has taken so many steps.
func (e *events) open(dir string, steps int) {
	var err error
	e.writer, err = tensorboard.Create(dir, steps+1)
	e.check(err)
}

func (e *events) add(steps []Step) {
	if e.writer == nil {
		return
	}
	for _, s := range steps {
		e.writer.Scalar("loss", s.Number, s.Loss)
		e.writer.Scalar("learning_rate", s.Number, s.LearningRate)
		e.writer.Scalar("gradient_norm", s.Number, s.GradientNorm)
		if s.HeldOutLoss != nil {
			e.writer.Scalar("held_out_loss", s.Number, *s.HeldOutLoss)
		}
	}
	e.check(e.writer.Flush())
}

func (e *events) picture(step int, png []byte) {
	if e.writer != nil {
		e.check(e.writer.Picture("samples", step, png))
	}
}

func (e *events) close() {
	if w := e.writer; w != nil {
		e.writer = nil
		e.check(w.Close())
	}
}

func (e *events) check(err error) {
	if err == nil {
		return
	}
	e.warn(fmt.Errorf("%w; training goes on without TensorBoard's events", err))
	if e.writer != nil {
		_ = e.writer.Close()
		e.writer = nil
	}
}
