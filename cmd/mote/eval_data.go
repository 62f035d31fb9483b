package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/imageset"
	"github.com/mote/mote/datasets/pictures"
	"github.com/mote/mote/diffusion/evaluate"
	"github.com/mote/mote/internal/drawing"
)

// loadImages finds the training images, and as many held-out ones as there will be samples.
func (e *evaluation) loadImages(ctx context.Context) error {
	var format datasets.Format
	if e.model != nil {
		shape := e.model.Shape(1)
		format = datasets.Format{Height: shape.Height, Width: shape.Width, Channels: shape.Channels}
	}
	given, err := e.givenImages(ctx, format)
	if err != nil {
		return err
	}
	if given != nil {
		format = given.Format()
	}
	if e.Plot != "" && !drawing.Possible(format.Channels) {
		return usagef("--plot cannot draw images of %d channels: leave it out", format.Channels)
	}
	held, err := e.realImages(ctx, format)
	if err != nil {
		return err
	}
	n := valueOr(e.N, defaultScored)
	if given != nil {
		n = min(valueOr(e.N, given.Count), given.Count)
		if err := cmp.Or(e.checkRange(given), e.relabel(given, e.Images), e.chooseGiven(given, held, min(n, held.Count))); err != nil {
			return err
		}
	} else {
		e.samples = scored{Images: new(datasets.Images), places: counting(min(n, held.Count))}
		if e.options.Class != nil || held.Labels == nil || evaluate.Even(e.training) {
			e.samples.Labels = e.classesAsked(e.samples.places)
		}
	}
	e.ownMix = e.samples.Labels == nil
	if err := e.chooseHeldOut(held); err != nil {
		return err
	}
	if given == nil && e.ownMix && e.model.Classes > 0 { // each sample takes the class of its held-out image
		e.samples.Labels, e.samples.Classes = e.heldOut.Labels, e.model.Classes
		e.options.Classes = e.heldOut.Labels
	}
	if e.heldOut.Count < n && (e.N != nil || given != nil) {
		e.warn("only %d images are scored, and not %d, as no more are held out in their classes: give more with --test", e.heldOut.Count, n)
	}
	return nil
}

// givenImages returns those of --images, or nil.
func (e *evaluation) givenImages(ctx context.Context, format datasets.Format) (*datasets.Images, error) {
	if e.Images == "" {
		return nil, nil
	}
	if hasEnding(e.Images, ".npy") {
		if images, err := e.givenFloats(format); !errors.Is(err, pictures.ErrNotFloats) {
			return images, err
		}
	}
	options := imageset.Options{Format: format, KeepAll: true, NoCaptions: true}
	if e.model != nil {
		options.Bits = e.model.Bits
	}
	set, err := e.openImages(ctx, e.Images, options)
	if err != nil {
		return nil, err
	}
	return set.Train, nil
}

// givenFloats reads --images as mote sample writes them.
func (e *evaluation) givenFloats(format datasets.Format) (*datasets.Images, error) {
	floats, err := pictures.ReadFloats(e.Images)
	if err != nil {
		return nil, err
	}
	images := new(datasets.Images)
	if err := pictures.AppendFloats(images, floats); err != nil {
		return nil, fmt.Errorf("%s: %w", e.Images, err)
	}
	switch low, high := slices.Min(floats.Float32s()), slices.Max(floats.Float32s()); {
	case images.Channels > 4 && images.Width <= 4:
		return nil, fmt.Errorf("%s has the shape %v, and floats must be [N,C,H,W]: save x.transpose(0, 3, 1, 2)", e.Images, floats.Shape())
	case max(high, -low) > 2 && (e.model == nil || e.model.Limit() <= 2):
		return nil, fmt.Errorf("%s has values from %g to %g: scale them into [-1, 1]", e.Images, low, high)
	case e.model != nil && images.Format() != format:
		return nil, fmt.Errorf("%s has images of %v, and the model draws %v: leave the checkpoint out", e.Images, images.Format(), format)
	default:
		e.noNegatives = low >= 0
	}
	return images, nil
}

// checkRange refuses floats with no negative value, if they are more like the training
// images when they are taken to run from 0 to 1.
func (e *evaluation) checkRange(given *datasets.Images) error {
	if !e.noNegatives {
		return nil
	}
	picks, _ := evaluate.Matching(e.training, nil, defaultScored, defaultScored, 0)
	some, err := e.training.Subset(picks)
	if err != nil {
		return err
	}
	want, got := meanLevel(some.Pixels), meanLevel(given.Pixels)
	if math.Abs(2*got-1-want) < math.Abs(got-want) {
		return fmt.Errorf("%s has no negative value, and black is -1: if its range is [0, 1], save 2*x - 1; if it is just bright, save it as uint8 [N,H,W,C]", e.Images)
	}
	return nil
}

// meanLevel is in [-1, 1].
func meanLevel(pixels []uint8) float64 {
	sum := 0
	for _, level := range pixels {
		sum += int(level)
	}
	return float64(sum)/float64(len(pixels))/127.5 - 1
}

// classesAsked returns the class that mote sample gives each of those places, or nil if there are none.
func (e *evaluation) classesAsked(places []int) (classes []int) {
	for _, i := range places {
		switch {
		case e.options.Class != nil:
			classes = append(classes, *e.options.Class)
		case e.model != nil && e.model.Classes > 0:
			classes = append(classes, i%e.model.Classes)
		}
	}
	return classes
}

// chooseGiven makes n of the images the samples. It picks at random, since a folder is in order of class.
func (e *evaluation) chooseGiven(given, held *datasets.Images, n int) (err error) {
	if e.options.Class, err = classNumber(e.Class, e.training.ClassNames); err != nil {
		return err
	}
	if k := e.options.Class; k != nil && (*k < 0 || *k >= e.training.Classes) {
		return usagef("the training images have no class %d: leave --class out", *k)
	}
	e.samples.places, _ = evaluate.Matching(given, nil, n, n, e.seed())
	classes := given.Labels
	if classes == nil {
		classes = e.classesAsked(counting(given.Count))
	}
	// A sample of a class too rare to be held out would let one or two training images decide the distances.
	if e.wants(qualityPart) && !evaluate.Even(e.training) {
		if paired := evaluate.Paired(classes, held.Labels, n, e.seed()); len(paired) >= 2 {
			e.samples.places = paired
		}
	}
	slices.Sort(e.samples.places)
	if e.samples.Images, err = given.Subset(e.samples.places); err == nil && given.Labels == nil {
		e.samples.Labels = e.classesAsked(e.samples.places)
	}
	return err
}

// chooseHeldOut picks a held-out image for each sample, and drops the samples that get none.
func (e *evaluation) chooseHeldOut(held *datasets.Images) (err error) {
	s := &e.samples
	picks, _ := evaluate.Matching(held, s.Labels, len(s.places), len(s.places), e.seed())
	if len(picks) < 2 && !e.wants(qualityPart) && !e.wants(boundPart) { // a rare class is the likeliest to be copied
		picks, _ = evaluate.Matching(held, nil, len(s.places), len(s.places), e.seed())
	}
	if len(picks) < 2 {
		return fmt.Errorf("scoring needs 2 samples and 2 held-out images of their classes, and there are %d and %d: give more with --images or --test", len(s.places), len(picks))
	}
	if e.heldOut.Images, err = held.Subset(picks); err != nil {
		return err
	}
	if s.places = s.places[:len(picks)]; s.Labels != nil {
		s.Labels, s.Classes = s.Labels[:len(picks)], max(e.training.Classes, slices.Max(s.Labels)+1)
		s.ClassNames = nil
	}
	if s.Count > len(picks) {
		s.Images, err = s.Subset(counting(len(picks)))
	}
	return err
}

// readCaptions makes the held-out captions the prompts of a model that reads text.
func (e *evaluation) readCaptions(context.Context) error {
	held := e.heldOut.Images
	if e.model == nil || e.model.Text == nil || e.steps == 0 && !e.wants(boundPart) {
		return nil
	}
	if held.Captions == nil {
		return errors.New("the model reads captions, and the held-out images have none: give a folder with captions")
	}
	shortened := 0
	for i, caption := range held.Captions {
		if held.Captions[i] = e.model.Text.Readable(caption); held.Captions[i] != caption {
			shortened++
		}
		if err := e.model.Text.Check(held.Captions[i]); err != nil {
			return err
		}
	}
	if shortened > 0 {
		e.warn("words that the model cannot read were left out of %s", plural(shortened, "caption"))
	}
	e.options.Prompts = held.Captions
	if e.steps > 0 && e.model.Classes == 0 { // each sample should be of the class that its caption was written for
		e.samples.Labels, e.samples.Classes = held.Labels, held.Classes
	}
	return nil
}
