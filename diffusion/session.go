package diffusion

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/mote/mote/kernels"
	"github.com/mote/mote/ranks"
)

// session is one call of Train.
type session struct {
	*Run
	device  kernels.Device
	trainer *Trainer
	metrics *metrics // nil unless this rank writes
	events  events
	saved   int // the step of the last checkpoint
	warn    func(error)
}

func (s *session) train(ctx context.Context, options TrainOptions) error {
	t := s.trainer
	if options.Start != nil {
		m, err := t.Model()
		if err != nil {
			return err
		}
		options.Start(m, t.Steps(), t.Spent())
	}
	every, err := ranks.Share(s.ranks, cmp.Or(options.SaveEvery, time.Minute))
	if err != nil {
		return err
	}
	lastSave := t.elapsed
	err = t.Train(ctx, func(steps []Step) (err error) {
		for _, step := range steps {
			if s.writes() {
				if err := s.metrics.add(step); err != nil {
					return err
				}
			}
			if options.Progress != nil {
				options.Progress(step)
			}
		}
		if s.writes() {
			s.events.add(steps)
			if err := s.keep(steps[len(steps)-1]); err != nil {
				return err
			}
		}
		if t.Spent() == 1 || t.elapsed-lastSave < every {
			return nil
		}
		if err = s.save(ctx); err == nil {
			lastSave, err = t.clock()
		}
		return err
	})
	if _, stop := errors.AsType[stopError](err); err != nil && !stop || t.Steps() == 0 {
		return err
	}
	return cmp.Or(s.save(ctx), err)
}

// save writes the state, which is all that resuming needs, and then what derives from it.
func (s *session) save(ctx context.Context) error {
	t := s.trainer
	if s.saved < t.Steps() {
		if s.writes() {
			if err := s.metrics.file.Sync(); err != nil {
				return err
			}
		}
		if err := t.saveState(ctx, s.path(stateFile)); err != nil {
			return err
		}
		s.saved = t.Steps()
		if err := t.net.Share(s.ranks); err != nil {
			return err
		}
	}
	m, err := t.Model()
	if err != nil {
		return err
	}
	if s.writes() {
		if err := m.Save(s.dir); err != nil {
			return err
		}
		s.plotLoss()
	}
	return s.preview(ctx, m)
}
