package workflow

import (
	"context"
	"path/filepath"
	"slices"

	"gorgonia.org/tensor"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/pictures"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/diffusion/evaluate"
	"github.com/mote/mote/internal/cache"
	"github.com/mote/mote/internal/optional"
	"github.com/mote/mote/internal/phrase"
)

// leastReferences keeps the reference's own error well below that of the default count of samples.
const leastReferences = 5 * defaultScored

func (e *evaluator) measureBound(ctx context.Context) error {
	if e.model == nil || !e.wants(Bound) {
		return nil
	}
	if e.model.Objective != nil || e.model.Given != nil {
		e.Note("The likelihood bound is left out, since it is that of the diffusion objective, without pairs")
		return nil
	}
	if _, isLatent := e.model.Codec.(diffusion.Latent); isLatent {
		e.Note("The likelihood bound is left out, since this model gives a likelihood to latents, and not to pixels")
		return nil
	}
	denoiser, err := diffusion.NewDenoiser(e.device, e.model, min(optional.Or(e.Batch, 0), e.heldOut.Count))
	if err != nil {
		return err
	}
	defer denoiser.Close()
	e.Note("Bounding the likelihood of %s", phrase.Count(e.heldOut.Count, "held-out image"))
	bound, err := evaluate.VariationalBound(ctx, denoiser, e.model.Schedule, e.heldOut.Images,
		evaluate.BoundOptions{Timesteps: optional.Or(e.Timesteps, 0), Seed: e.Seed, Progress: e.Stage("passes", 1)})
	e.result.Bound = &bound
	return err
}

func (e *evaluator) sample(ctx context.Context) (err error) {
	if e.result.Steps == 0 {
		return nil
	}
	e.sampling.Count = e.heldOut.Count
	if e.sampling.Given, err = diffusion.Tensor(e.heldGiven); err != nil {
		return err
	}
	e.Note("%s", describeDrawing(e.sampling, "sample", e.result.Steps))
	e.sampling.Progress = e.Stage("passes", 1)
	sampler, err := diffusion.NewSampler(e.device, e.model, e.sampling)
	if err != nil {
		return err
	}
	defer sampler.Close()
	return sampler.Stream(ctx, func(batch *tensor.Dense) error { return pictures.AppendFloats(e.samples.Images, batch) })
}

func (e *evaluator) measureQuality(ctx context.Context) error {
	if !e.wants(Quality) {
		return nil
	}
	classifier, err := e.classifier(ctx)
	if err != nil {
		return err
	}
	n := e.samples.Count
	most := max(n, leastReferences)
	picks, _ := evaluate.Matching(e.training, e.mixOf(e.samples), most, most, e.Seed)
	e.result.ReferenceImages = len(picks)
	if len(picks) < 2 {
		return advice.Errorf("the distances need 2 training images of the samples' classes, and there are %d: leave quality out with %v",
			len(picks), option("Only"))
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
			weights := evaluate.MixWeights(images.Labels, e.mixOf(*s))
			if reference, err = evaluate.NewWeightedReference(ctx, reading.Features, weights); err != nil {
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
		e.warn(FewImages, "with only %d images, the Fréchet distance is mostly bias: go by the kernel distance, or give more with %v and %v",
			n, option("Test"), option("N"))
	}
	return nil
}

// mixOf returns the classes whose mix the reference takes for a set, or nil for the data's own.
func (e *evaluator) mixOf(s scored) []int {
	if e.ownMix {
		return nil
	}
	return s.Labels
}

// classifier returns the one in the cache, or else trains one and keeps it there.
func (e *evaluator) classifier(ctx context.Context) (*evaluate.Classifier, error) {
	name, err := evaluate.ClassifierName(ctx, e.training)
	if err != nil {
		return nil, err
	}
	dir, unkept := cache.Dir()
	path := filepath.Join(dir, "classifiers", name)
	if kept, err := evaluate.LoadClassifier(path, e.training); unkept == nil && err == nil {
		return kept, nil
	}
	e.Note("Training a classifier on %s, once", phrase.Count(e.training.Count, "image"))
	classifier, err := evaluate.TrainClassifier(ctx, e.device, e.training, e.Stage("steps", 1))
	if err != nil {
		return nil, err
	}
	if unkept == nil {
		unkept = classifier.Save(path)
	}
	if unkept != nil {
		e.warn(NotCached, "the classifier could not be kept (%v): set MOTE_CACHE to a folder that can hold it", unkept)
	}
	return classifier, nil
}

func (e *evaluator) findNearest(ctx context.Context) error {
	if !e.wants(Nearest) {
		return nil
	}
	e.Note("Searching %s for the nearest", phrase.Count(e.training.Count, "training image"))
	// One search reads the training images once.
	n := e.samples.Count
	both := joined(e.samples.Images, e.heldOut.Images)
	search := evaluate.Nearest
	if recipe, err := diffusion.ReadRecipe(e.run); e.run != "" && err == nil && recipe.Flip {
		search = evaluate.NearestOrMirrored
	}
	found, err := search(ctx, e.device, both, e.training, e.Stage("images", 1))
	if err != nil {
		return err
	}
	e.samples.neighbours, e.heldOut.neighbours = found[:n], found[n:]
	if copies, usual := countCopies(e.samples.neighbours), countCopies(e.heldOut.neighbours); copies > 2*usual {
		e.warn(Copies, "%d of the %d samples are copies of training images, beside %d of the held-out images: see them with %v",
			copies, n, usual, option("Plot"))
	}
	return nil
}

func countCopies(neighbours []evaluate.Neighbour) (n int) {
	for _, neighbour := range neighbours {
		if neighbour.IsCopy() {
			n++
		}
	}
	return n
}

// joined returns sets of images that are in memory as one, without their labels.
func joined(sets ...*datasets.Images) *datasets.Images {
	all := &datasets.Images{Height: sets[0].Height, Width: sets[0].Width, Channels: sets[0].Channels}
	for _, set := range sets {
		all.Count += set.Count
		all.Pixels = append(all.Pixels, set.Pixels...)
	}
	return all
}
