package workflow

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/arrays"
	"github.com/mote/mote/datasets/imageset"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/diffusion/evaluate"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/internal/optional"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/kernels"
)

// floatEvaluator is the state of a job on points, series or fields.
type floatEvaluator struct {
	*evaluator
	train, held, drawn *datasets.Examples
	places             []int // of each sample in its source
	neighbours         []evaluate.Neighbour
}

// isOfFloats reports whether the job is not on pictures.
func (e *evaluator) isOfFloats(ctx context.Context) bool {
	if e.model != nil {
		return e.model.Floats
	}
	return imageset.HoldsNumbers(ctx, e.Data, e.Array.Layout)
}

func (e *floatEvaluator) read(ctx context.Context) error {
	if slices.Contains(e.Only, Bound) {
		return advice.Usagef("the bound counts the bits of pictures, and this model draws floats: leave it out of %v", option("Only"))
	}
	source, sawAll, err := e.source()
	if err != nil {
		return err
	}
	source.Floats = true
	set, err := e.openImages(ctx, source.Data, source.Options())
	if err != nil {
		return err
	}
	e.train, e.held = set.Examples()
	if m := e.model; m != nil {
		if like := m.Like(1); like.Describe() != e.train.Describe() || m.Names != nil && e.train.Names != nil && !slices.Equal(m.Names, e.train.Names) {
			return advice.Errorf("%s holds other examples or columns than the model's %s: name its own with %v", source.Data, like.Describe(), option("Data"))
		}
	}
	switch {
	case e.Test != "":
		e.held, err = e.readLikeTraining(ctx, e.Test)
		return err
	case e.held == nil:
		return advice.Errorf("no real examples are held out, to compare with: name some that training never saw with %v", option("Test"))
	case !sawAll:
		sawAll, err = e.differsFromRun(ctx, source, e.train)
	}
	if sawAll {
		e.warn(SeenInTraining, "the model may have been trained on the held-out examples: give others with %v", option("Test"))
	}
	return err
}

// readLikeTraining reads a file of other examples, and numbers any classes as the training examples do.
func (e *floatEvaluator) readLikeTraining(ctx context.Context, path string) (*datasets.Examples, error) {
	read, err := arrays.ReadLike(ctx, path, e.train)
	if err != nil {
		return nil, err
	}
	example := make([]float32, read.Size())
	for i := range read.Count {
		if err := read.Read(example, i); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	classes := &datasets.Images{Labels: read.Labels, ClassNames: read.ClassNames}
	err = relabel(classes, &datasets.Images{Labels: e.train.Labels, Classes: e.train.Classes, ClassNames: e.train.ClassNames}, path)
	read.Labels, read.Classes, read.ClassNames = classes.Labels, classes.Classes, classes.ClassNames
	return read, err
}

// ofClass returns the examples of a class, or all if they have no labels.
func ofClass(e *datasets.Examples, class *int) *datasets.Examples {
	if class == nil || e.Labels == nil {
		return e
	}
	return e.View(slices.DeleteFunc(lists.Range(e.Count), func(i int) bool { return e.Labels[i] != *class }))
}

// choose leaves as many held-out examples as there are to be samples.
func (e *floatEvaluator) choose(ctx context.Context) (err error) {
	if e.model == nil {
		if e.sampling.Class, err = classNumber(e.Class, e.train.ClassNames); err != nil {
			return err
		}
	}
	wanted := optional.Or(e.N, defaultScored)
	if e.Images != "" {
		if e.drawn, err = e.readLikeTraining(ctx, e.Images); err != nil {
			return err
		}
		e.drawn = ofClass(e.drawn, e.sampling.Class)
		wanted = min(optional.Or(e.N, e.drawn.Count), e.drawn.Count)
	}
	e.held = ofClass(e.held, e.sampling.Class)
	n := min(wanted, e.held.Count)
	if n < 3 {
		return advice.Errorf("scoring needs 3 samples and 3 held-out examples, and there are %d and %d: give more with %v or %v",
			wanted, e.held.Count, option("N"), option("Test"))
	}
	if n < wanted && (e.N != nil || e.drawn != nil) {
		e.warn(FewImages, "only %d examples are scored, and not %d, as no more are held out: give more with %v", n, wanted, option("Test"))
	}
	e.held, e.places = e.held.View(e.pick(e.held.Count, n)), lists.Range(n)
	if e.drawn != nil {
		e.places = e.pick(e.drawn.Count, n)
		e.drawn = e.drawn.View(e.places)
	}
	e.result.Example, e.result.Images, e.result.TrainingImages = e.train.Noun(), n, e.train.Count
	return nil
}

// pick returns n numbers below count, at random and in order.
func (e *floatEvaluator) pick(count, n int) []int {
	return slices.Sorted(slices.Values(philox.Stream{Seed: e.Seed, Purpose: philox.Picks}.Rand().Perm(count)[:n]))
}

// draw samples in the data's mix of classes.
func (e *floatEvaluator) draw(ctx context.Context) (err error) {
	e.result.Device = "cpu"
	if e.drawn != nil {
		return nil
	}
	n, o := e.held.Count, e.sampling
	if e.device, err = e.Open(kernels.Work{Seconds: networkSeconds(e.model, n*e.result.Steps)}); err != nil {
		return err
	}
	e.result.Device = e.device.String()
	if o.Count = n; o.Class == nil && e.model.Classes > 0 {
		if o.Classes = e.held.Labels; o.Classes == nil {
			o.Classes = e.train.View(e.train.Spread(n)).Labels
		}
	}
	if o.Given, err = diffusion.Tensor(e.held.Given); err != nil {
		return err
	}
	e.Note("%s, on %v", describeDrawing(o, "sample", e.result.Steps), e.device)
	o.Progress = e.Stage("passes", 1)
	samples, err := e.model.Sample(ctx, e.device, o)
	if err != nil {
		return err
	}
	e.drawn = e.model.Like(n)
	e.drawn.Values, e.drawn.Classes, e.drawn.ClassNames = samples.Float32s(), 0, nil
	return nil
}

func (e *floatEvaluator) measure(ctx context.Context) error {
	const mostValues = 1 << 24 // in the reference, unless the samples have more
	own := ofClass(e.train, e.sampling.Class)
	reference := own.View(own.Spread(max(min(leastReferences, mostValues/own.Size()), e.held.Count)))
	scale, err := diffusion.Standardise(reference)
	if err != nil {
		return err
	}
	clouds := make([]*evaluate.Cloud, 3)
	for i, examples := range []*datasets.Examples{e.drawn, e.held, reference} {
		if clouds[i], err = evaluate.NewCloud(examples, scale); err != nil {
			return err
		}
	}
	e.result.Samples, e.result.HeldOut = new(Scores), new(Scores)
	if e.wants(Nearest) {
		if err := e.search(ctx, clouds[0], clouds[1]); err != nil {
			return err
		}
	}
	if !e.wants(Quality) {
		return nil
	}
	distances, err := clouds[2].Compare(ctx, clouds[:2]...)
	if err != nil {
		return err
	}
	for i, s := range []*Scores{e.result.Samples, e.result.HeldOut} {
		d := distances[i]
		s.Energy, s.EnergyError, s.Marginal, s.MarginalOf = &d.Energy, &d.EnergyError, &d.Marginal, new(strconv.Itoa(d.Channel))
		if e.train.Names != nil {
			s.MarginalOf = &e.train.Names[d.Channel]
		}
	}
	e.result.ReferenceImages, e.result.Tied = reference.Count, new(distances[0].Tied(distances[1]))
	return nil
}

func (e *floatEvaluator) search(ctx context.Context, drawn, held *evaluate.Cloud) (err error) {
	e.Note("Searching %s for the nearest", phrase.Count(e.train.Count, "training example"))
	if e.neighbours, err = drawn.Nearest(ctx, e.train, e.Stage("examples", 1)); err != nil {
		return err
	}
	usual, err := held.Nearest(ctx, e.train, e.Stage("examples", 1))
	if err != nil {
		return err
	}
	s, h := e.result.Samples, e.result.HeldOut
	s.addNeighbours(e.neighbours)
	h.addNeighbours(usual)
	// Among few coordinates, many examples pass for copies by chance.
	if *s.Copies > 2**h.Copies && *s.Copies > *h.Copies+e.held.Count/10 {
		e.warn(Copies, "%d of the %d samples are copies of training examples, beside %d of the held-out ones: list them with %v",
			*s.Copies, e.held.Count, *h.Copies, option("Out"))
	}
	return nil
}

// write lists each sample's neighbour, and draws the samples beside the held-out examples.
func (e *floatEvaluator) write() (err error) {
	if e.Out != "" {
		err = datasets.WriteResults(e.Out, nil, numbered(nil, e.places), neighbourResults(e.neighbours, nil)...)
	}
	if e.Plot == "" || err != nil {
		return err
	}
	var heldErr error
	shown := e.held.Spread(chart.MostExamples(e.held.Shape))
	figure := chart.Examples{Title: "Samples beside held-out data", Shape: e.held.Shape, Names: e.train.Names}
	figure.Samples, err = e.drawn.Gather(shown)
	figure.Data, heldErr = e.held.Gather(shown)
	if err := cmp.Or(err, heldErr); err != nil {
		return err
	}
	return figure.Figure().Save(e.Plot)
}
