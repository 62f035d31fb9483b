package main

import (
	"cmp"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/pictures"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/chart"
)

// checkOutputs refuses an output that would replace an input, or the other output.
func (c *sampleCommand) checkOutputs() error {
	if c.Plot != "" && filepath.Clean(c.Plot) == filepath.Clean(c.Out) {
		return usagef("--plot and --out both name %s", c.Out)
	}
	for _, inputs := range []struct {
		kind  string
		paths []string
	}{{"noise", []string{c.Noise}}, {"picture", c.Image}, {"mask", c.Mask}, {"embeddings", []string{c.Embeddings}}} {
		for _, path := range inputs.paths {
			if sameFile(path, c.Out) {
				return usagef("--out would replace the %s in %s: name another file", inputs.kind, path)
			}
			if sameFile(path, c.Plot) {
				return usagef("--plot would replace the %s in %s: name another file", inputs.kind, path)
			}
		}
	}
	return checkPlot(c.Plot)
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func (c *sampleCommand) createOutput(m *diffusion.Model, o *diffusion.SampleOptions, steps int) (pictures.Writer, error) {
	if !hasEnding(c.Out, ".gif") {
		out, err := pictures.Create(c.Out, m.Shape(o.Count), gridColumns(m, *o, o.Count))
		if errors.Is(err, datasets.ErrFormat) {
			err = usagef("--out %s must end in .png, .npy, .gif or a slash", c.Out)
		}
		return out, err
	}
	if o.Walk != nil {
		walks, still := 1+(o.Count-1)/o.Walk.Frames, *o
		still.Walk = nil
		animation, err := pictures.NewAnimation(m.Shape(walks), gridColumns(m, still, walks), min(o.Walk.Frames, o.Count))
		return &walkWriter{gifWriter: gifWriter{animation, c.Out}, frames: o.Walk.Frames}, cmp.Or(err, atomicfile.Probe(c.Out))
	}
	lastFrame := min(steps, 50)
	animation, err := pictures.NewAnimation(m.Shape(o.Count), gridColumns(m, *o, o.Count), lastFrame+1)
	o.Watch = func(step, first int, batch *tensor.Dense) error {
		// Each frame shows the first step that reaches it.
		if frame := step * lastFrame / max(steps, 1); step == 0 || frame > (step-1)*lastFrame/steps {
			return animation.Set(frame, first, batch)
		}
		return nil
	}
	return gifWriter{animation, c.Out}, cmp.Or(err, atomicfile.Probe(c.Out))
}

// gridColumns gives each walk a row, or each class or prompt a column, where the grid stays a pleasant shape.
func gridColumns(m *diffusion.Model, o diffusion.SampleOptions, count int) int {
	if o.Walk != nil && o.Walk.Frames <= 32 {
		return min(o.Walk.Frames, count)
	}
	k := len(prompts(m, o))
	if k <= 1 && o.Class == nil {
		k = m.Classes
	}
	if o.Walk == nil && k >= 5 && k <= 20 && count >= k && count <= 2*k*k {
		return k
	}
	if o.Walk == nil && len(o.Prompts) > 1 && k < 5 { // several columns for each
		return min(k*int(math.Ceil(math.Sqrt(float64(count))/float64(k))), count)
	}
	return 0
}

const mostPlotted = 100

func (c *sampleCommand) plot(values []float32, m *diffusion.Model, o diffusion.SampleOptions) error {
	if c.Plot == "" {
		return nil
	}
	s := m.Shape(min(o.Count, mostPlotted))
	images := tensor.New(tensor.WithShape(s.Count, s.Channels, s.Height, s.Width), tensor.WithBacking(values))
	grid, err := pictures.Grid(images, gridColumns(m, o, s.Count))
	if err != nil {
		return err
	}
	return chart.Picture(c.Plot, grid)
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
	frames, written int
}

func (w *walkWriter) Write(batch *tensor.Dense) error {
	shape := batch.Shape()
	for values := range slices.Chunk(batch.Float32s(), batch.Size()/shape[0]) {
		image := tensor.New(tensor.WithShape(1, shape[1], shape[2], shape[3]), tensor.WithBacking(values))
		if err := w.Set(w.written%w.frames, w.written/w.frames, image); err != nil {
			return err
		}
		w.written++
	}
	return nil
}
