package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/imageset"
	"github.com/mote/mote/diffusion"
)

func (e *evaluation) openImages(ctx context.Context, source string, options imageset.Options) (*imageset.Set, error) {
	set, err := openSet(ctx, e.globals, source, options)
	if err != nil {
		return nil, err
	}
	e.closers = append(e.closers, set.Close)
	return set, checkNotData(set, e.Out, e.Plot)
}

// source returns where the training images are, and whether the model was trained on all of them.
func (e *evaluation) source() (s diffusion.Source, sawAll bool, err error) {
	if e.Checkpoint != "" {
		s, err = diffusion.ReadSource(e.Checkpoint)
		switch {
		case errors.Is(err, fs.ErrNotExist) && e.Data == "":
			return s, false, usagef("%s does not record its training images: name them with --data", e.Checkpoint)
		case err != nil && e.Data == "":
			return s, false, err
		}
	}
	sawAll = e.model != nil && (err != nil || s.KeepAll || e.Checkpoint == "")
	if e.Data != "" && !sameFile(e.Data, s.Data) {
		s = diffusion.Source{Data: e.Data, CaptionColumn: s.CaptionColumn, NoCaptions: s.NoCaptions, Bits: s.Bits, Legacy: s.Legacy}
	}
	s.Labels, s.KeepAll = cmp.Or(e.Labels, s.Labels), e.Test != "" && (sawAll || e.model == nil)
	return s, sawAll, nil
}

// realImages opens the training images, and returns the held-out ones.
func (e *evaluation) realImages(ctx context.Context, format datasets.Format) (*datasets.Images, error) {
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
	if e.training = set.Train; !sawAll && !set.Test && e.Test == "" {
		if sawAll, err = e.differsFromRun(ctx, source); err != nil {
			return nil, err
		}
	}
	if m, t := e.model, e.training; m != nil && m.Classes > 0 && t.Labels != nil {
		if t.Classes > m.Classes || t.ClassNames != nil && m.ClassNames != nil && !slices.Equal(t.ClassNames, m.ClassNames) {
			return nil, fmt.Errorf("the data's %d classes are not the model's %d: give the images that it was trained on with --data", t.Classes, m.Classes)
		}
		if t.Classes < m.Classes && e.Class == nil && e.wants(qualityPart) {
			e.warn("the model has %d classes and the data only %d, so some samples are like no real image: choose one with --class", m.Classes, t.Classes)
		}
	}
	switch {
	case e.Test != "":
		source.Labels, source.KeepAll, source.Bits = "", true, e.training.Bits
		if set, err = e.openImages(ctx, e.Test, source.Options()); err != nil {
			return nil, err
		}
		held := cmp.Or(set.Held, set.Train)
		return held, e.relabel(held, e.Test)
	case set.Held == nil:
		return nil, errors.New("no real images are held out, to compare with: name some that training never saw with --test")
	case sawAll && !set.Test:
		e.warn("the model may have been trained on the held-out images, which flatters its bound: give a source with a test split, such as --data mnist, or --test")
	}
	return set.Held, nil
}

// differsFromRun reports whether the training images are not those of the checkpoint's run.
// Then the held-out ones are not either, and the model may have learnt them.
func (e *evaluation) differsFromRun(ctx context.Context, source diffusion.Source) (bool, error) {
	if e.model == nil {
		return false, nil
	}
	same, err := diffusion.TrainedOn(ctx, e.Checkpoint, e.training)
	if err == nil && !same && e.Data == "" && e.Labels == "" {
		err = fmt.Errorf("%s has changed since %s was trained, so its held-out images are unknown: restore it, or name some that training never saw with --test", source.Data, e.Checkpoint)
	}
	return !same, err
}

// relabel numbers the classes of images as the training images do.
func (e *evaluation) relabel(images *datasets.Images, source string) error {
	t := e.training
	if t.Labels == nil || images.Labels == nil {
		images.Labels, images.Classes, images.ClassNames = nil, 0, nil
		return nil
	}
	numbers := map[string]int{}
	for class := range t.Classes {
		numbers[strconv.Itoa(class)] = class
	}
	for class, name := range t.ClassNames {
		numbers[name] = class
	}
	for i, label := range images.Labels {
		name, known := strconv.Itoa(label), false
		if images.ClassNames != nil {
			name = images.ClassNames[label]
		}
		if images.Labels[i], known = numbers[name]; !known {
			return fmt.Errorf("%s has the class %q, and the training images do not: remove it", source, name)
		}
	}
	images.Classes, images.ClassNames = t.Classes, t.ClassNames
	return nil
}
