package diffusion

import (
	"context"
	"fmt"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/pictures"
	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/drawing"
	"github.com/mote/mote/internal/phrase"
)

// preview draws some samples, unless the context has ended.
func (s *session) preview(ctx context.Context, m *Model) error {
	if stop, err := s.ranks.Any(ctx.Err() != nil); err != nil || stop {
		return err
	}
	// A preview costs about the same, whatever the size of the model.
	const work = 50e9
	options := SampleOptions{Count: int(min(max(work/(m.Work()+m.decodingWork()), 4), 1000)), Seed: s.plan.Recipe.Seed, Ranks: s.ranks}
	draw := s.previewPictures
	if shape := m.Dims(1)[1:]; m.Floats || len(shape) != 3 || !drawing.Possible(shape[0]) {
		draw = s.previewFloats
	}
	figure, err := draw(ctx, m, options)
	if err != nil || !s.writes() {
		return err
	}
	picture, err := figure.PNG()
	if err != nil {
		return err
	}
	for _, name := range []string{fmt.Sprintf("%s/step-%07d.png", previewDir, s.saved), samplesFile} {
		s.excuse(atomicfile.Save(s.path(name), func() ([]byte, error) { return picture, nil }))
	}
	s.events.picture(s.saved, picture)
	return nil
}

func (s *session) previewTitle() string { return "After " + phrase.Count(s.saved, "step") }

// previewPictures gives each column of a grid one prompt or class, and names it.
func (s *session) previewPictures(ctx context.Context, m *Model, o SampleOptions) (chart.Figure, error) {
	columns := min(o.Count, 10)
	o.Count, o.Batch = min(o.Count/columns, 4)*columns, min(s.trainer.MicroBatch(), 10)
	var headings []string
	for i := range columns {
		if m.Classes > 0 {
			o.Classes = append(o.Classes, i*m.Classes/columns)
		}
		switch {
		case m.Text != nil && len(m.Text.Examples) > 0:
			o.Prompts = append(o.Prompts, m.Text.Examples[i*len(m.Text.Examples)/columns])
			headings = o.Prompts
		case m.Classes > 0:
			headings = append(headings, m.Like(0).ClassName(o.Classes[i]))
		}
	}
	if m.Given != nil { // Each column has one training pair, with its class and caption.
		data := s.trainer.batches.data
		if err := o.ask(m, data.View(data.Spread(columns))); err != nil {
			return chart.Figure{}, err
		}
		headings = nil
	}
	images, err := m.Sample(ctx, s.device, o)
	if err != nil || !s.writes() {
		return chart.Figure{}, err
	}
	grid, err := pictures.Grid(images, columns)
	if err != nil {
		return chart.Figure{}, err
	}
	return chart.Sheet(s.previewTitle(), grid, headings), nil
}

// previewFloats draws samples beside as many training examples, whose classes and captions they take.
func (s *session) previewFloats(ctx context.Context, m *Model, o SampleOptions) (_ chart.Figure, err error) {
	all := s.trainer.batches.data
	data := all.View(all.Spread(min(o.Count, chart.MostExamples(all.Shape))))
	o.Count, o.Batch = min(o.Count, chart.MostExamples(all.Shape)), s.trainer.MicroBatch()
	if err := o.ask(m, data); err != nil {
		return chart.Figure{}, err
	}
	var samples *tensor.Dense
	if samples, err = m.Sample(ctx, s.device, o); err != nil || !s.writes() {
		return chart.Figure{}, err
	}
	e := chart.Examples{Title: s.previewTitle(), Shape: data.Shape, Names: data.Names, Samples: samples.Float32s()}
	e.Data, err = data.Gather(data.Spread(data.Count))
	return e.Figure(), err
}

// ask gives the samples, in turn, the classes, captions and given examples of some data.
func (o *SampleOptions) ask(m *Model, data *datasets.Examples) (err error) {
	if m.Classes > 0 {
		o.Classes = data.Labels
	}
	o.Prompts = nil
	for i := 0; m.Text != nil && i < len(data.Captions); i++ {
		o.Prompts = append(o.Prompts, m.Text.Readable(data.Captions[i]))
	}
	o.Given, err = Tensor(data.Given)
	return err
}
