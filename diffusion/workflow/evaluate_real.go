package workflow

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/imageset"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/outputs"
)

func (e *evaluator) openImages(ctx context.Context, source string, options imageset.Options) (*imageset.Set, error) {
	set, err := openSet(ctx, e.Session, source, options, e.Out, e.Plot)
	if err != nil {
		return nil, err
	}
	e.sets = append(e.sets, set)
	return set, nil
}

// source returns where the training images are, and whether the model was trained on all of them.
func (e *evaluator) source() (s diffusion.Source, sawAll bool, err error) {
	if e.run != "" {
		s, err = diffusion.ReadSource(e.run)
		switch {
		case errors.Is(err, fs.ErrNotExist) && e.Data == "":
			return s, false, advice.Usagef("%s does not record its training images: name them with %v", e.run, option("Data"))
		case err != nil && e.Data == "":
			return s, false, err
		}
	}
	sawAll = e.model != nil && (err != nil || s.KeepAll || e.run == "")
	if e.Data != "" && !outputs.SameFile(e.Data, s.Data) {
		s = diffusion.Source{Data: e.Data, CaptionColumn: s.CaptionColumn, NoCaptions: s.NoCaptions, Bits: s.Bits, Floats: s.Floats, Array: s.Array, Legacy: s.Legacy}
	}
	s.Labels, s.Array = cmp.Or(e.Labels, s.Labels), e.Array.Or(s.Array)
	if err := outputs.Spare("training data", []string{s.Data, s.Labels, s.Given}, e.Out, e.Plot); err != nil {
		return s, false, err
	}
	s.KeepAll = e.Test != "" && (sawAll || e.model == nil)
	return s, sawAll, nil
}

// realImages opens the training images, and returns the held-out ones.
func (e *evaluator) realImages(ctx context.Context, format datasets.Format) (*datasets.Images, error) {
	source, sawAll, err := e.source()
	if err != nil {
		return nil, err
	}
	source.Format = format
	if e.model != nil { // other 16-bit pictures than the run's may all be darker
		source.Bits = max(source.Bits, e.model.Bits)
	}
	set, err := e.openImages(ctx, source.Data, source.Options())
	if err != nil {
		return nil, err
	}
	if _, held := set.Examples(); held != nil {
		e.heldGiven = held.Given
	}
	if e.training = set.Train; e.training == nil {
		return nil, advice.Errorf("%s holds no images, and the model draws them: name its own with %v", source.Data, option("Data"))
	}
	if !sawAll && !set.Test && e.Test == "" {
		train, _ := set.Examples()
		if sawAll, err = e.differsFromRun(ctx, source, train); err != nil {
			return nil, err
		}
	}
	if m, t := e.model, e.training; m != nil && m.Classes > 0 && t.Labels != nil {
		if t.Classes > m.Classes || t.ClassNames != nil && m.ClassNames != nil && !slices.Equal(t.ClassNames, m.ClassNames) {
			return nil, advice.Errorf("the data's %d classes are not the model's %d: give the images that it was trained on with %v",
				t.Classes, m.Classes, option("Data"))
		}
		if t.Classes < m.Classes && e.Class == nil && e.wants(Quality) {
			e.warn(ExtraClasses, "the model has %d classes and the data only %d, so some samples are like no real image: choose one with %v",
				m.Classes, t.Classes, option("Class"))
		}
	}
	switch {
	case e.Test != "":
		source.Labels, source.Given, source.KeepAll, source.Bits, source.Floats = "", "", true, e.training.Bits, false
		if set, err = e.openImages(ctx, e.Test, source.Options()); err != nil {
			return nil, err
		}
		held := cmp.Or(set.Held, set.Train)
		return held, relabel(held, e.training, e.Test)
	case set.Held == nil:
		return nil, advice.Errorf("no real images are held out, to compare with: name some that training never saw with %v", option("Test"))
	case sawAll && !set.Test:
		e.warn(SeenInTraining, "the model may have been trained on the held-out images, which flatters its bound: "+
			"give a source with a test split, such as %v, or %v", option("Data").To("mnist"), option("Test"))
	}
	return set.Held, nil
}

// differsFromRun reports whether the training images are not those of the checkpoint's run.
// Then the held-out ones are not either, and the model may have learnt them.
func (e *evaluator) differsFromRun(ctx context.Context, source diffusion.Source, train *datasets.Examples) (bool, error) {
	if e.model == nil {
		return false, nil
	}
	same, err := diffusion.TrainedOn(ctx, e.run, train)
	if err == nil && !same && e.Data == "" && e.Labels == "" {
		err = advice.Errorf("%s has changed since %s was trained, so its held-out images are unknown: "+
			"restore it, or name some that training never saw with %v", source.Data, e.run, option("Test"))
	}
	return !same, err
}
