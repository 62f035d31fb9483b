package workflow

import (
	"context"

	"gorgonia.org/tensor"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/imageset"
	"github.com/mote/mote/datasets/pictures"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/outputs"
)

// given reads what a model of pairs is to see. It is nil for any other model.
func (o SampleJob) given(ctx context.Context, m *diffusion.Model) (*tensor.Dense, error) {
	switch {
	case m.Given == nil && o.Given == "":
		return nil, nil
	case m.Given == nil:
		return nil, advice.Usagef("this model was not trained on pairs: leave %v out, or use %v", option("Given"), option("Observed"))
	case o.Given == "":
		return nil, advice.Usagef("this model was trained on pairs: name what it is to see with %v", option("Given"))
	case outputs.HasEnding(o.Given, ".npy") || len(m.Given.Shape) != 3:
		return pictures.ReadFloats(o.Given)
	}
	f := datasets.Format{Channels: m.Given.Shape[0], Height: m.Given.Shape[1], Width: m.Given.Shape[2]}
	images, err := imageset.Load(ctx, o.Given, imageset.Options{Format: f, Bits: m.Given.Bits})
	if err != nil {
		return nil, err
	}
	return pictures.Floats(images)
}
