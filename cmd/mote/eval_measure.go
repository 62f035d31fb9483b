package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/pictures"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/diffusion/evaluate"
	"github.com/mote/mote/internal/cache"
)

// leastReferences keeps the reference's own error well below that of the default count of samples.
const leastReferences = 5 * defaultScored

func (e *evaluation) measureBound(ctx context.Context) error {
	if e.model == nil || !e.wants(boundPart) {
		return nil
	}
	denoiser, err := diffusion.NewDenoiser(e.device, e.model, min(valueOr(e.Batch, 0), e.heldOut.Count))
	if err != nil {
		return err
	}
	defer denoiser.Close()
	progress, finish := e.track("passes", "Bounding the likelihood of %s", plural(e.heldOut.Count, "held-out image"))
	defer finish()
	bound, err := evaluate.VariationalBound(ctx, denoiser, e.model.Schedule, e.heldOut.Images,
		evaluate.BoundOptions{Timesteps: valueOr(e.Timesteps, 0), Seed: e.seed(), Progress: progress})
	e.bound = &bound
	return err
}

func (e *evaluation) sample(ctx context.Context) error {
	if e.steps == 0 {
		return nil
	}
	e.options.Count = e.heldOut.Count
	progress, finish := e.track("passes", "Drawing %s in %s", plural(e.options.Count, "sample"), describeSolver(e.options.Solver, e.steps))
	defer finish()
	e.options.Progress = progress
	sampler, err := diffusion.NewSampler(e.device, e.model, e.options)
	if err != nil {
		return err
	}
	defer sampler.Close()
	return sampler.Stream(ctx, func(batch *tensor.Dense) error { return pictures.AppendFloats(e.samples.Images, batch) })
}

func (e *evaluation) measureQuality(ctx context.Context) error {
	if !e.wants(qualityPart) {
		return nil
	}
	classifier, err := e.classifier(ctx)
	if err != nil {
		return err
	}
	n := e.samples.Count
	most := max(n, leastReferences)
	picks, _ := evaluate.Matching(e.training, e.mixOf(e.samples), most, most, e.seed())
	if e.references = len(picks); e.references < 2 {
		return fmt.Errorf("the distances need 2 training images of the samples' classes, and there are %d: use --only bound,nearest", len(picks))
	}
	images, err := e.training.Subset(picks)
	if err != nil {
		return err
	}
	reading, err := classifier.Read(ctx, e.device, images)
	if err != nil {
		return err
	}
	var reference *evaluate.Reference
	for _, s := range []*scored{&e.samples, &e.heldOut} {
		if reference == nil || !slices.Equal(e.mixOf(*s), e.mixOf(e.samples)) {
			if reference, err = evaluate.NewWeightedReference(ctx, reading.Features, evaluate.MixWeights(images.Labels, e.mixOf(*s))); err != nil {
				return err
			}
		}
		if s.reading, err = classifier.Read(ctx, e.device, s.Images); err != nil {
			return err
		}
		distances, err := reference.Distances(ctx, s.reading.Features)
		if err != nil {
			return err
		}
		s.distances = &distances
	}
	if n < 2*evaluate.FeatureCount {
		e.warn("with only %d images, the Fréchet distance is mostly bias: go by the kernel distance, or give more with --test and --n", n)
	}
	return nil
}

// mixOf returns the classes whose mix the reference takes for a set, or nil for the data's own.
func (e *evaluation) mixOf(s scored) []int {
	if e.ownMix {
		return nil
	}
	return s.Labels
}

// classifier returns the one in the cache, or else trains one and keeps it there.
func (e *evaluation) classifier(ctx context.Context) (*evaluate.Classifier, error) {
	name, err := evaluate.ClassifierName(ctx, e.training)
	if err != nil {
		return nil, err
	}
	dir, unkept := cache.Dir()
	path := filepath.Join(dir, "classifiers", name)
	if kept, err := evaluate.LoadClassifier(path, e.training); unkept == nil && err == nil {
		return kept, nil
	}
	progress, finish := e.track("steps", "Training a classifier on %s, once", plural(e.training.Count, "image"))
	classifier, err := evaluate.TrainClassifier(ctx, e.device, e.training, progress)
	if finish(); err == nil && unkept == nil {
		unkept = classifier.Save(path)
	}
	if err == nil && unkept != nil {
		e.warn("the classifier could not be kept (%v): set MOTE_CACHE to a folder that can hold it", unkept)
	}
	return classifier, err
}

func (e *evaluation) findNearest(ctx context.Context) error {
	if !e.wants(nearestPart) {
		return nil
	}
	progress, finish := e.track("images", "Searching %s for the nearest", plural(e.training.Count, "training image"))
	defer finish()
	// One search reads the training images once.
	n, both := e.samples.Count, &datasets.Images{Height: e.training.Height, Width: e.training.Width, Channels: e.training.Channels}
	both.Count, both.Pixels = n+e.heldOut.Count, slices.Concat(e.samples.Pixels, e.heldOut.Pixels)
	search := evaluate.Nearest
	if recipe, err := diffusion.ReadRecipe(e.Checkpoint); e.Checkpoint != "" && err == nil && recipe.Flip {
		search = evaluate.NearestOrMirrored
	}
	found, err := search(ctx, e.device, both, e.training, progress)
	if err != nil {
		return err
	}
	e.samples.neighbours, e.heldOut.neighbours = found[:n], found[n:]
	if copies, usual := e.samples.copies(), e.heldOut.copies(); copies > 2*usual {
		e.warn("%d of the %d samples are copies of training images, beside %d of the held-out images: see them with --plot", copies, n, usual)
	}
	return nil
}

func (s scored) copies() (n int) {
	for _, neighbour := range s.neighbours {
		if neighbour.IsCopy() {
			n++
		}
	}
	return n
}

func (e *evaluation) warn(format string, args ...any) {
	e.warnings = append(e.warnings, fmt.Sprintf(format, args...))
}
