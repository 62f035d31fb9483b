package workflow

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/imageset"
	"github.com/mote/mote/datasets/pictures"
	"github.com/mote/mote/diffusion/evaluate"
	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/internal/optional"
	"github.com/mote/mote/internal/outputs"
	"github.com/mote/mote/internal/phrase"
)

// readImages finds the training images, and as many held-out ones as there will be samples.
func (e *evaluator) readImages(ctx context.Context) error {
	if e.Plot != "" && !e.wants(Nearest) {
		return advice.Usagef("%v draws the nearest training images: add nearest to %v", option("Plot"), option("Only"))
	}
	var format datasets.Format
	if e.model != nil {
		format = formatOf(e.model)
	}
	given, err := e.givenImages(ctx, format)
	if err != nil {
		return err
	}
	if given != nil {
		format = given.Format()
	}
	if err := checkDrawable(e.Plot, format.Channels); err != nil {
		return err
	}
	held, err := e.realImages(ctx, format)
	if err != nil {
		return err
	}
	n := optional.Or(e.N, defaultScored)
	if given != nil {
		n = min(optional.Or(e.N, given.Count), given.Count)
		if err := e.chooseGiven(given, held, min(n, held.Count)); err != nil {
			return err
		}
	} else {
		e.samples = scored{Images: new(datasets.Images), places: lists.Range(min(n, held.Count))}
		if e.sampling.Class != nil || held.Labels == nil || evaluate.Even(e.training) && e.heldGiven == nil {
			e.samples.Labels = e.classesAsked(e.samples.places)
		}
	}
	e.ownMix = e.samples.Labels == nil
	if err := e.chooseHeldOut(held); err != nil {
		return err
	}
	if given == nil && e.ownMix && e.model.Classes > 0 { // each sample takes the class of its held-out image
		e.samples.Labels, e.samples.Classes = e.heldOut.Labels, e.model.Classes
		e.sampling.Classes = e.heldOut.Labels
	}
	if e.heldOut.Count < n && (e.N != nil || given != nil) {
		e.warn(FewImages, "only %d images are scored, and not %d, as no more are held out in their classes: give more with %v",
			e.heldOut.Count, n, option("Test"))
	}
	return nil
}

// givenImages returns those of the option Images, or nil.
func (e *evaluator) givenImages(ctx context.Context, format datasets.Format) (*datasets.Images, error) {
	if e.Images == "" {
		return nil, nil
	}
	if outputs.HasEnding(e.Images, ".npy") {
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

// givenFloats reads Images as mote sample writes them.
func (e *evaluator) givenFloats(format datasets.Format) (*datasets.Images, error) {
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
func (e *evaluator) checkRange(given *datasets.Images) error {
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
		return fmt.Errorf("%s has no negative value, and black is -1: "+
			"if its range is [0, 1], save 2*x - 1; if it is just bright, save it as uint8 [N,H,W,C]", e.Images)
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
func (e *evaluator) classesAsked(places []int) (classes []int) {
	for _, i := range places {
		switch {
		case e.sampling.Class != nil:
			classes = append(classes, *e.sampling.Class)
		case e.model != nil && e.model.Classes > 0:
			classes = append(classes, i%e.model.Classes)
		}
	}
	return classes
}

// chooseGiven makes n of the images the samples. It picks at random, since a folder is in order of class.
func (e *evaluator) chooseGiven(given, held *datasets.Images, n int) (err error) {
	if err := e.checkRange(given); err != nil {
		return err
	}
	if err := relabel(given, e.training, e.Images); err != nil {
		return err
	}
	if e.sampling.Class, err = classNumber(e.Class, e.training.ClassNames); err != nil {
		return err
	}
	if k := e.sampling.Class; k != nil && (*k < 0 || *k >= e.training.Classes) {
		return advice.Usagef("the training images have no class %d: leave %v out", *k, option("Class"))
	}
	e.samples.places, _ = evaluate.Matching(given, nil, n, n, e.Seed)
	classes := given.Labels
	if classes == nil {
		classes = e.classesAsked(lists.Range(given.Count))
	}
	// A sample of a class too rare to be held out would let one or two training images decide the distances.
	if e.wants(Quality) && !evaluate.Even(e.training) && e.heldGiven == nil {
		if paired := evaluate.Paired(classes, held.Labels, n, e.Seed); len(paired) >= 2 {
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
func (e *evaluator) chooseHeldOut(held *datasets.Images) (err error) {
	s := &e.samples
	picks, _ := evaluate.Matching(held, s.Labels, len(s.places), len(s.places), e.Seed)
	if len(picks) < 2 && !e.wants(Quality) && !e.wants(Bound) { // a rare class is the likeliest to be copied
		picks, _ = evaluate.Matching(held, nil, len(s.places), len(s.places), e.Seed)
	}
	if len(picks) < 2 {
		return advice.Errorf("scoring needs 2 samples and 2 held-out images of their classes, and there are %d and %d: give more with %v or %v",
			len(s.places), len(picks), option("Images"), option("Test"))
	}
	if e.heldOut.Images, err = held.Subset(picks); err != nil {
		return err
	}
	if e.heldGiven != nil {
		e.heldGiven = e.heldGiven.View(picks)
	}
	s.places = s.places[:len(picks)]
	if s.Labels != nil {
		s.Labels, s.Classes = s.Labels[:len(picks)], max(e.training.Classes, slices.Max(s.Labels)+1)
		s.ClassNames = nil
	}
	if s.Count > len(picks) {
		s.Images, err = s.Subset(lists.Range(len(picks)))
	}
	return err
}

// readCaptions makes the held-out captions the prompts of a model that reads text.
func (e *evaluator) readCaptions(context.Context) error {
	held := e.heldOut.Images
	if e.model == nil || e.model.Text == nil || e.result.Steps == 0 && !e.wants(Bound) {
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
		e.warn(UnreadWords, "words that the model cannot read were left out of %s", phrase.Count(shortened, "caption"))
	}
	e.sampling.Prompts = held.Captions
	if e.result.Steps > 0 && e.model.Classes == 0 { // each sample should be of the class that its caption was written for
		e.samples.Labels, e.samples.Classes = held.Labels, held.Classes
	}
	return nil
}
