package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/pictures"
	"github.com/mote/mote/diffusion/evaluate"
	"github.com/mote/mote/internal/chart"
)

// score is a row of the table: a number that both samples and held-out images can have.
type score struct {
	key, title, format string
	of                 func(scored) (value float64, known bool)
}

var scores = []score{
	{"accuracy", "Read as their class", "%.4f", func(s scored) (float64, bool) { return s.reading.Accuracy(s.Labels) }},
	{"frechet", "Fréchet distance", "%.3f", func(s scored) (float64, bool) {
		return valueOr(s.distances, evaluate.Distances{}).Frechet, s.distances != nil
	}},
	{"kernel", "Kernel distance", "%.4f", func(s scored) (float64, bool) {
		return valueOr(s.distances, evaluate.Distances{}).Kernel, s.distances != nil
	}},
	{"kernel_error", "Kernel distance, standard error", "%.4f", func(s scored) (float64, bool) {
		return valueOr(s.distances, evaluate.Distances{}).KernelError, s.distances != nil && !math.IsNaN(s.distances.KernelError)
	}},
	{"nearest_median", "Nearest training image, median", "%.4f", func(s scored) (float64, bool) { return s.nearestQuantile(0.5) }},
	{"nearest_least", "Nearest training image, least", "%.4f", func(s scored) (float64, bool) { return s.nearestQuantile(0) }},
	{"copies", "Copies of training images", "%.0f", func(s scored) (float64, bool) { return float64(s.copies()), s.neighbours != nil }},
}

func (s scored) nearestQuantile(p float64) (float64, bool) {
	if s.neighbours == nil {
		return 0, false
	}
	var distances []float64
	for _, n := range s.neighbours {
		distances = append(distances, n.Distance)
	}
	slices.Sort(distances)
	return stat.Quantile(p, stat.Empirical, distances, nil), true
}

const looseBound = "This network predicts the image, so the bound below is loose, and says nothing of how well it draws.\n" +
	"To compare likelihoods, train with --prediction v."

func (e *evaluation) print(took time.Duration) error {
	result := map[string]any{"device": e.device.String(), "images": e.heldOut.Count, "training_images": e.training.Count,
		"warnings": append([]string{}, e.warnings...), "seconds": took.Seconds()}
	var paragraphs []string
	if e.steps > 0 {
		result["sampler"], result["steps"] = e.options.Method, e.steps
	}
	if e.wants(qualityPart) || e.wants(nearestPart) {
		paragraphs = append(paragraphs, e.describeScores(result))
	}
	switch {
	case e.bound == nil:
	case e.bound.Loose: // it must not be the first thing read
		paragraphs = append(paragraphs, looseBound+"\n"+e.describeBound(result))
	default:
		paragraphs = slices.Insert(paragraphs, 0, e.describeBound(result))
	}
	for _, warning := range e.warnings {
		e.note("Warning: %s", warning)
	}
	return e.report(result, strings.Join(paragraphs, "\n\n"))
}

// describeBound returns a table, and adds its numbers to result.
func (e *evaluation) describeBound(result map[string]any) string {
	lines, object := []string{"Variational bound\tbits/dim\tstandard error"}, map[string]any{}
	terms := []evaluate.Estimate{e.bound.Prior, e.bound.Steps, e.bound.Reconstruction, e.bound.Total}
	for i, name := range []string{"prior", "steps", "reconstruction", "total"} {
		lines = append(lines, fmt.Sprintf("%s\t%s\t%.2g", name, toError(terms[i].Mean, terms[i].StandardError), terms[i].StandardError))
		object[name] = map[string]any{"bits_per_dimension": finite(terms[i].Mean), "standard_error": finite(terms[i].StandardError)}
	}
	result["bound"], result["bound_is_loose"] = object, e.bound.Loose
	return aligned(lines) + fmt.Sprintf("\nThe bound is over %s.", plural(e.heldOut.Count, "held-out image"))
}

// describeScores returns a table, and adds its numbers to result.
func (e *evaluation) describeScores(result map[string]any) string {
	lines, objects := []string{plural(e.samples.Count, "image") + " each\tsamples\theld out"}, [2]map[string]any{{}, {}}
	for _, row := range scores {
		cells := []string{"-", "-"}
		for i, s := range []scored{e.samples, e.heldOut} {
			if value, known := row.of(s); known {
				cells[i], objects[i][row.key] = fmt.Sprintf(row.format, value), value
			}
		}
		if len(slices.Compact(append([]string{"-"}, cells...))) > 1 {
			lines = append(lines, row.title+"\t"+strings.Join(cells, "\t"))
		}
	}
	result["samples"], result["held_out"] = objects[0], objects[1]
	if !e.wants(qualityPart) {
		return aligned(lines)
	}
	tied := e.samples.distances.Tied(*e.heldOut.distances)
	result["reference_images"], result["tied"] = e.references, tied
	text := aligned(lines) + fmt.Sprintf("\nThe Fréchet and kernel distances are to %s, in the features of mote's own classifier.", plural(e.references, "training image"))
	if tied {
		text += "\nThe two kernel distances differ by no more than chance, so they rank neither set above the other."
	}
	return text
}

// write lists each sample.
func (e *evaluation) write() error {
	if e.Out == "" {
		return nil
	}
	s := e.samples
	column := func(name string, labels []string, integer bool, value func(i int) float64) datasets.Result {
		r := datasets.Result{Name: name, Columns: []string{name}, Integer: integer, Labels: labels}
		for i := range s.Count {
			r.Values = append(r.Values, value(i))
		}
		return r
	}
	results := []datasets.Result{
		column("nearest", e.training.Files, true, func(i int) float64 { return float64(s.neighbours[i].Index) }),
		column("distance", nil, false, func(i int) float64 { return s.neighbours[i].Distance }),
		column("ratio", nil, false, func(i int) float64 { return s.neighbours[i].Ratio() }),
	}
	if s.reading.Classes != nil {
		results = append(results, column("read_as", e.training.ClassNames, true, func(i int) float64 { return float64(s.reading.Classes[i]) }))
	}
	if s.Labels != nil {
		results = append(results, column("class", e.training.ClassNames, true, func(i int) float64 { return float64(s.Labels[i]) }))
	}
	names := textIndex(s.Files)
	for i := len(names); i < s.Count; i++ {
		names = append(names, strconv.Itoa(s.places[i]))
	}
	return datasets.WriteResults(e.Out, e.stdout, datasets.Layout{Offsets: []int{0, s.Count}, Index: names, IndexName: "sample"}, results...)
}

// plot draws four rows: the samples that are most like copies, their training images,
// and the same for the held-out images.
func (e *evaluation) plot() error {
	if e.Plot == "" {
		return nil
	}
	columns, t := min(e.samples.Count, 12), e.training
	rows := &datasets.Images{Count: 4 * columns, Height: t.Height, Width: t.Width, Channels: t.Channels}
	for _, s := range []scored{e.samples, e.heldOut} {
		order := counting(s.Count)
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(s.neighbours[a].Ratio(), s.neighbours[b].Ratio()) })
		var nearest []int
		for _, i := range order[:columns] {
			nearest = append(nearest, s.neighbours[i].Index)
		}
		above, err := s.Subset(order[:columns])
		below, errBelow := t.Subset(nearest)
		if err := cmp.Or(err, errBelow); err != nil {
			return err
		}
		rows.Pixels = slices.Concat(rows.Pixels, above.Pixels, below.Pixels)
	}
	values, err := pictures.Floats(rows)
	if err != nil {
		return err
	}
	grid, err := pictures.Grid(values, columns)
	if err != nil {
		return err
	}
	return chart.Rows(e.Plot, grid, "samples", "nearest in training", "held out", "nearest in training")
}

// counting returns 0 to n-1.
func counting(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}
