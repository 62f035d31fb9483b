package diffusion

import (
	"cmp"
	"errors"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// fit compiles the trainer for equal parts of its share of a batch, as few as the device has room for.
func (t *Trainer) fit(data *datasets.Examples, weights *nn.Weights) (err error) {
	// Larger parts would be no faster, and would take memory from other programs.
	enough := max(512, 16*defaultBatch(t.device, t.model))
	share := t.share()
	most := min(cmp.Or(t.recipe.MicroBatch, enough), share)
	if t.recipe.MicroBatch > 0 { // a resumed run needs the same parts to give the same bytes
		if t.ranks.Size() > 1 { // they may have been chosen for a longer share
			most = 1 + (share-1)/(1+(share-1)/most)
		}
		if err := t.compile(t.device, data, weights, most); !tooLarge(err) {
			return err
		}
	}
	for _, device := range []kernels.Device{&sparing{Device: t.device}, t.device} {
		for parts, rows := 1+(share-1)/most, 0; rows != 1; parts *= 2 {
			rows = 1 + (share-1)/parts
			if err = t.compile(device, data, weights, rows); !tooLarge(err) {
				return err
			}
		}
	}
	return explainSize(err, "train", 1, 0)
}

// share returns the number of rows that this rank fills in a step.
func (t *Trainer) share() int {
	_, count := t.ranks.Part(t.recipe.Batch)
	return max(count, 1)
}

func tooLarge(err error) bool {
	_, full := errors.AsType[*kernels.OutOfMemoryError](err)
	return full || errors.Is(err, kernels.ErrTooLarge)
}

// sparing is a device that keeps a quarter of its memory for the sum of gradients,
// the held-out loss, previews and other programs.
type sparing struct {
	kernels.Device
	spare int // words, beside the latest buffer
}

func (s *sparing) Alloc(words int) (kernels.Buffer, error) {
	s.spare = words / 3
	if err := s.findRoom(words + s.spare); err != nil {
		return nil, err
	}
	return s.Device.Alloc(words)
}

// Compile looks again, since a program's scratch memory can be larger than all that was spare.
func (s *sparing) Compile(calls []kernels.Call) (kernels.Program, error) {
	program, err := s.Device.Compile(calls)
	if err != nil {
		return nil, err
	}
	if err := s.findRoom(s.spare); err != nil {
		program.Close()
		return nil, err
	}
	return program, nil
}

func (s *sparing) findRoom(words int) error {
	trial, err := s.Device.Alloc(words)
	if err == nil {
		trial.Close()
	}
	return err
}

func (t *Trainer) compile(device kernels.Device, data *datasets.Examples, weights *nn.Weights, rows int) (err error) {
	g := nn.NewGraph()
	t.batches = &batches{recipe: &t.recipe, data: data, latents: t.latents, model: t.model, draw: t.recipe.levelDraw(), ranks: t.ranks, rows: rows}
	loss := t.batches.loss(g)
	if g.Err() != nil {
		return g.Err()
	}
	if t.net, err = nn.NewTrainer(device, g, weights, t.recipe.Optimiser, loss); err != nil {
		return err
	}
	if err = t.batches.start(t.net.Plan); err != nil {
		t.Close()
	}
	return err
}
