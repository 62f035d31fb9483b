package nn

import (
	"math"
	"time"

	"github.com/mote/mote/ranks"
)

// Share makes the trainer one of several, on the ranks of a group, and gives it the weights,
// moments and step count of rank 0. From then on [Trainer.Step] adds up the gradients and
// losses of all, so scale each rank's loss to its share of the batch, and give each the same
// rates. The ranks' weights keep the same bits if their devices are of one kind.
func (t *Trainer) Share(group *ranks.Group) (err error) {
	t.ranks = group
	if group.Size() == 1 {
		return nil
	}
	if t.Steps, err = ranks.Share(group, t.Steps); err != nil {
		return err
	}
	for _, part := range t.parts[:Gradient] {
		if err := t.span(part).Edit(group.Broadcast); err != nil {
			return err
		}
	}
	return nil
}

// Exchanging returns the time that steps have spent on other ranks: waiting for them,
// talking to them, and copying to and from a GPU to do so.
func (t *Trainer) Exchanging() time.Duration { return t.exchanging }

// sumOverRanks completes the gradient and the loss of a step, in one all-reduce.
func (t *Trainer) sumOverRanks() error {
	if t.ranks.Size() == 1 {
		return nil
	}
	return t.exchange(t.results, t.ranks.Sum)
}

// agreeOnNorm gives all ranks one norm to clip by. Its last bit depends on the number of
// threads that summed it, and their weights would drift apart.
func (t *Trainer) agreeOnNorm() error {
	if t.ranks.Size() == 1 {
		return nil
	}
	return t.exchange(t.norm, func(norm []float32) error {
		bits, err := t.ranks.Max(int64(math.Float32bits(norm[0])))
		norm[0] = math.Float32frombits(uint32(bits))
		return err
	})
}

func (t *Trainer) exchange(s *slot, change func([]float32) error) error {
	// A device that works ahead must finish first, or its time would count here.
	if err := t.span(t.loss).Read(t.logged[:1]); err != nil {
		return err
	}
	began := time.Now()
	err := t.span(s).Edit(change)
	t.exchanging += time.Since(began)
	return err
}
