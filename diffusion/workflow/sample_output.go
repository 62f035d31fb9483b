package workflow

import (
	"cmp"
	"errors"
	"math"
	"path/filepath"
	"slices"

	"gorgonia.org/tensor"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/pictures"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/outputs"
)

const (
	mostFrames  = 50 // of the denoising, in an animation
	mostPlotted = 100
)

// checkOutputs refuses an output that would replace an input, or the other output.
func (o SampleJob) checkOutputs() error {
	if o.Plot != "" && filepath.Clean(o.Plot) == filepath.Clean(o.Out) {
		return advice.Usagef("%v and %v both name %s", option("Plot"), option("Out"), o.Out)
	}
	return cmp.Or(
		outputs.Spare("noise", []string{o.Noise}, o.Out, o.Plot),
		outputs.Spare("picture", o.Image, o.Out, o.Plot),
		outputs.Spare("observation", []string{o.Observed, o.Operator}, o.Out, o.Plot),
		outputs.Spare("given data", []string{o.Given}, o.Out, o.Plot),
		outputs.Spare("mask", o.Mask, o.Out, o.Plot),
		outputs.Check(o.Out, o.Plot, o.Embeddings))
}

// spareTraining refuses an output that would replace what the model was trained on.
func (o SampleJob) spareTraining() error {
	run := diffusion.RunOf(o.Checkpoint)
	source, _ := diffusion.ReadSource(run) // A model need not have a run.
	return outputs.Spare("training data or its record", []string{source.Data, source.Labels, source.Given, filepath.Join(run, "metrics.csv")}, o.Out)
}

// createOutput returns the writer that the path's ending asks for. An animation of the denoising sets o.Watch.
func createOutput(path string, m *diffusion.Model, o *diffusion.SampleOptions, steps int, form pictures.Options) (pictures.Writer, error) {
	if !outputs.HasEnding(path, ".gif") {
		form.Columns, form.Depth = gridColumns(m, *o, o.Count), m.Bits
		out, err := pictures.CreateWith(path, m.Shape(o.Count), form)
		if errors.Is(err, datasets.ErrFormat) {
			err = advice.Usagef("%v %s must end in .png, .npy, .gif or a slash", option("Out"), path)
		}
		return out, err
	}
	if o.Walk != nil {
		walks := 1 + (o.Count-1)/o.Walk.Frames
		still := *o
		still.Walk = nil
		animation, err := pictures.NewAnimation(m.Shape(walks), gridColumns(m, still, walks), min(o.Walk.Frames, o.Count))
		out := &walkWriter{gifWriter: gifWriter{animation, path}, format: formatOf(m), frames: o.Walk.Frames}
		return out, cmp.Or(err, atomicfile.Probe(path))
	}
	lastFrame := min(steps, mostFrames)
	animation, err := pictures.NewAnimation(m.Shape(o.Count), gridColumns(m, *o, o.Count), lastFrame+1)
	o.Watch = func(step, first int, batch *tensor.Dense) error {
		// Each frame shows the first step that reaches it.
		if frame := step * lastFrame / max(steps, 1); step == 0 || frame > (step-1)*lastFrame/steps {
			return animation.Set(frame, first, batch)
		}
		return nil
	}
	return gifWriter{animation, path}, cmp.Or(err, atomicfile.Probe(path))
}

// twoWriters gives each batch to both.
type twoWriters struct{ first, second pictures.Writer }

func withSecond(first pictures.Writer, create func(path string) (pictures.Writer, error), path string) (pictures.Writer, error) {
	second, err := create(path)
	if err != nil {
		return nil, errors.Join(err, first.Close())
	}
	return twoWriters{first, second}, nil
}

func (w twoWriters) Write(batch *tensor.Dense) error {
	return errors.Join(w.first.Write(batch), w.second.Write(batch))
}
func (w twoWriters) Commit() error { return errors.Join(w.first.Commit(), w.second.Commit()) }
func (w twoWriters) Close() error  { return errors.Join(w.first.Close(), w.second.Close()) }

// gridColumns gives each walk a row, or each class or prompt a column, where the grid stays a pleasant shape.
// It returns 0 for a square grid.
func gridColumns(m *diffusion.Model, o diffusion.SampleOptions, count int) int {
	k := len(prompts(m, o))
	if k <= 1 && o.Class == nil {
		k = m.Classes
	}
	switch {
	case o.Walk != nil && o.Walk.Frames <= 32:
		return min(o.Walk.Frames, count)
	case o.Walk != nil:
		return 0
	case k >= 5 && k <= 20 && count >= k && count <= 2*k*k:
		return k
	case len(o.Prompts) > 1 && k < 5: // Each prompt gets several columns.
		return min(k*int(math.Ceil(math.Sqrt(float64(count))/float64(k))), count)
	}
	return 0
}

// samplePlot keeps the first images for a plot, if it has a path.
type samplePlot struct {
	path   string
	model  *diffusion.Model
	values []float32
}

func (p *samplePlot) add(batch *tensor.Dense) {
	if p.path != "" {
		values, most := batch.Float32s(), mostPlotted
		if p.model.Floats {
			most = chart.MostExamples(p.model.Dims(1)[1:])
		}
		room := most*len(values)/batch.Shape()[0] - len(p.values)
		p.values = append(p.values, values[:min(len(values), room)]...)
	}
}

func (p *samplePlot) save(o diffusion.SampleOptions) error {
	m := p.model
	switch {
	case p.path == "":
		return nil
	case m.Floats:
		return p.saveFloats()
	}
	grid, err := pictures.Grid(imageTensor(formatOf(m), p.values), gridColumns(m, o, min(o.Count, mostPlotted)))
	if err != nil {
		return err
	}
	return chart.Picture(p.path, grid)
}

// gifWriter saves an animation whose frames were painted along the way.
type gifWriter struct {
	*pictures.Animation
	path string
}

func (gifWriter) Write(*tensor.Dense) error { return nil }
func (gifWriter) Close() error              { return nil }
func (w gifWriter) Commit() error           { return w.Save(w.path) }

// walkWriter plays each walk of an interpolation in a cell of its own.
type walkWriter struct {
	gifWriter
	format          datasets.Format
	frames, written int
}

func (w *walkWriter) Write(batch *tensor.Dense) error {
	for values := range slices.Chunk(batch.Float32s(), w.format.Size()) {
		if err := w.Set(w.written%w.frames, w.written/w.frames, imageTensor(w.format, values)); err != nil {
			return err
		}
		w.written++
	}
	return nil
}
