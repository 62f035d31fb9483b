package diffusion

import (
	"slices"

	"gorgonia.org/tensor"

	"github.com/mote/mote/nn"
)

// In a round of sampling each rank denoises a batch, and the batches follow one another in
// the order of the ranks. A round is known by its first image.

func (s *Sampler) roundSize() int { return s.batch * s.options.Ranks.Size() }

func (s *Sampler) firstOf(round, rank int) int { return round + rank*s.batch }

// agree refuses ranks that would draw different images, and returns the least of their batches.
func (s *Sampler) agree(batch int) (_ int, err error) {
	o, group := s.options, s.options.Ranks
	if s.watched, err = group.Any(group.Rank() == 0 && o.Watch != nil); err != nil || group.Size() == 1 {
		return batch, err
	}
	wanted := []any{o.Count, o.Solver, o.classes(), o.Prompts, o.Negative, o.guidance(s.model), o.Seed, o.Walk, o.Path, s.noise, floatsOf(o.Given)}
	if o.Edit != nil {
		wanted = append(wanted, o.Edit.Strength, o.Edit.Blend, s.editor.pictures, s.editor.masks)
	}
	if err := group.Same("weights, model settings or embeddings", s.model.contents(append([]string{o.Negative}, o.Prompts...))...); err != nil {
		return 0, err
	}
	if err := group.Same("options, noise or pictures", wanted...); err != nil {
		return 0, err
	}
	negated, err := group.Max(-int64(batch))
	return int(-negated), err
}

// contents lists all of a model that decides its images of some prompts.
func (m *Model) contents(prompts []string) []any {
	all, weights := []any{m.parts(), m.Dims(1), m.Given, m.Classes}, []*nn.Weights{m.Weights}
	if m.Text != nil {
		all = append(all, m.Text.Config, m.Text.Examples, m.Text.Checksum(prompts), m.Text.Checksum(m.Text.Examples))
		if m.Text.Learnt() {
			weights = append(weights, m.Text.Weights)
		}
	}
	for _, w := range weights {
		for _, p := range w.Params() {
			all = append(all, w.Get(p.Name).Float32s())
		}
	}
	return all
}

// parts returns what ranks compare of a model's settings. A recipe knows how to write them.
func (m *Model) parts() Recipe {
	return Recipe{Network: m.network(), Objective: m.Process(), Codec: m.Codec}
}

// deliver gives each batch of a round, as it now stands, to rank 0's visit.
func (s *Sampler) deliver(round int, visit func(first int, batch *tensor.Dense) error) error {
	group, all := s.options.Ranks, s.images
	if err := s.fetch(s.firstOf(round, group.Rank())); err != nil {
		return err
	}
	if group.Size() > 1 {
		if group.Rank() == 0 && s.gathered == nil {
			s.gathered = make([]float32, group.Size()*len(s.images))
		}
		if err := group.Gather(s.gathered, s.images); err != nil || group.Rank() > 0 {
			return err
		}
		all = s.gathered
	}
	for rank := range group.Size() {
		first := s.firstOf(round, rank)
		count := s.size(first)
		if count == 0 {
			break
		}
		values, err := s.decode(s.model.frame().crop(all[rank*len(s.images):][:count*len(s.images)/s.batch]), count)
		if err != nil {
			return err
		}
		if err := visit(first, s.model.tensor(count, values)); err != nil {
			return err
		}
	}
	return nil
}

// decode returns the examples of so many codes.
func (s *Sampler) decode(codes []float32, count int) ([]float32, error) {
	if s.model.Codec == nil {
		return codes, nil
	}
	size := sizeOf(s.model.Dims(1)[1:])
	s.decoded = slices.Grow(s.decoded[:0], count*size)[:count*size]
	for i := range count {
		if err := s.model.Codec.Decode(nth(s.decoded, i, size), nth(codes, i, len(codes)/count)); err != nil {
			return nil, err
		}
	}
	return s.decoded, nil
}
