package workflow

import (
	"cmp"
	"context"

	"gorgonia.org/tensor"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/arrays"
	"github.com/mote/mote/datasets/imageset"
	"github.com/mote/mote/datasets/pictures"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/outputs"
)

// given reads what a model of pairs is to see. It is nil for any other model.
func (o SampleJob) given(ctx context.Context, m *diffusion.Model) (_ *tensor.Dense, err error) {
	switch {
	case m.Given == nil && o.Given == "":
		return nil, nil
	case m.Given == nil:
		return nil, advice.Usagef("this model was not trained on pairs: leave %v out, or use %v", option("Given"), option("Observed"))
	case o.Given == "":
		return nil, advice.Usagef("this model was trained on pairs: name what it is to see with %v", option("Given"))
	}
	g := m.Given
	if g.Standard != nil || len(g.Shape) != 3 || imageset.HoldsNumbers(ctx, o.Given, "") {
		examples, err := arrays.ReadLike(ctx, o.Given, &datasets.Examples{Shape: g.Shape, Names: g.Names, Form: g.Form})
		if err != nil {
			return nil, err
		}
		return diffusion.Tensor(examples)
	}
	f := datasets.Format{Channels: g.Shape[0], Height: g.Shape[1], Width: g.Shape[2]}
	for _, ending := range []string{".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff"} {
		if outputs.HasEnding(o.Given, ending) {
			return pictures.ReadOfDepth(ctx, o.Given, f, g.Bits)
		}
	}
	set, err := openSet(ctx, o.Session, o.Given, imageset.Options{Format: f, Bits: g.Bits, KeepAll: true, NoCaptions: true, Floats: true}, o.Out, o.Plot)
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, set.Close()) }()
	examples, _ := set.Examples()
	return diffusion.Tensor(examples)
}

// checkPairs refuses to score a model of pairs on examples whose partners are unknown.
func (e *evaluator) checkPairs() error {
	if e.model.Given != nil && e.draws() && (e.Data != "" || e.Test != "") {
		return advice.Usagef("a model of pairs is scored on its run's held-out pairs: leave %v and %v out, or score its samples with %v",
			option("Data"), option("Test"), option("Images"))
	}
	return nil
}
