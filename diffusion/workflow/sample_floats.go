package workflow

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/arrays"
	"github.com/mote/mote/datasets/pictures"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/outputs"
)

// defaultOutput names a file of the kind that the model's examples came in.
func defaultOutput(m *diffusion.Model) string {
	switch {
	case m.Form.Table:
		return "samples.csv"
	case m.Floats:
		return "samples.npy"
	}
	return "samples.png"
}

// defaultCount is enough to fill a grid, or for points to show their law.
func defaultCount(m *diffusion.Model) int {
	if len(m.Dims(1)) == 2 {
		return 1000
	}
	return 64
}

// createFloats returns the writer of points, series or fields that the ending of path asks for.
func (o SampleJob) createFloats(path string, m *diffusion.Model, options diffusion.SampleOptions) (pictures.Writer, error) {
	if outputs.HasEnding(path, ".png", ".svg") {
		return &plotWriter{samplePlot{path: path, model: m}}, atomicfile.Probe(path)
	}
	like := m.Like(options.Count)
	if m.Classes > 0 && (o.Observed == "" || o.Class != nil) {
		for i := range like.Count {
			like.Labels = append(like.Labels, options.ClassOf(m, i))
		}
	}
	out, err := arrays.Create(path, like)
	if errors.Is(err, datasets.ErrFormat) {
		err = advice.Usagef("%v %s must end in .npy, in .png or .svg for a plot or, for points and series, in .csv or .tsv", option("Out"), path)
	}
	if err != nil {
		return nil, err
	}
	return out, nil
}

// plotWriter keeps only a plot of the samples.
type plotWriter struct{ samplePlot }

func (w *plotWriter) Write(batch *tensor.Dense) error {
	w.add(batch)
	return nil
}

func (w *plotWriter) Commit() error { return w.saveFloats() }
func (*plotWriter) Close() error    { return nil }

func (p *samplePlot) saveFloats() error {
	return chart.Examples{Title: "Samples", Shape: p.model.Dims(1)[1:], Names: p.model.Names, Samples: p.values}.Figure().Save(p.path)
}

// readFloats joins the examples in some files, which are in the layout of the model's data.
func readFloats(ctx context.Context, paths []string, m *diffusion.Model) (*tensor.Dense, error) {
	var all []float32
	for _, path := range paths {
		e, err := arrays.ReadLike(ctx, path, m.Like(1))
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(e.Values, numeric.NotFinite) {
			return nil, fmt.Errorf("%s has a missing value: %w", path, advice.Errorf("to fill it in, use %v", option("Observed")))
		}
		all = append(all, e.Values...)
	}
	return imageTensor(formatOf(m), all), nil
}
