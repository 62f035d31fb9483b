package workflow

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/pictures"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/diffusion/evaluate"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/lists"
)

// Evaluation is what an [EvaluateJob] measured. Whatever was not asked for is nil or zero.
type Evaluation struct {
	Bound   *evaluate.Bound `json:"bound,omitempty"`
	Samples *Scores         `json:"samples,omitempty"`
	HeldOut *Scores         `json:"held_out,omitempty"`
	// Tied says that the two kernel or energy distances differ by no more than chance.
	Tied *bool `json:"tied,omitempty"`

	Example         string `json:"example"` // what one is: "image", "point", "series" or "field"
	Images          int    `json:"images"`  // in each of the two sets
	TrainingImages  int    `json:"training_images"`
	ReferenceImages int    `json:"reference_images,omitempty"` // that the distances are to

	Sampler  diffusion.Method `json:"sampler,omitempty"`
	Steps    int              `json:"steps,omitempty"`
	Device   string           `json:"device"`
	Seconds  float64          `json:"seconds"`
	Warnings []advice.Warning `json:"-"`
}

// Scores are those of a set of images: see [evaluate.Distances], [evaluate.TwoSample] and [evaluate.Neighbour].
type Scores struct {
	Accuracy      *float64 `json:"accuracy,omitempty"` // the share that is read as its class
	Frechet       *float64 `json:"frechet,omitempty"`
	Kernel        *float64 `json:"kernel,omitempty"`
	KernelError   *float64 `json:"kernel_error,omitempty"`
	Energy        *float64 `json:"energy,omitempty"`
	EnergyError   *float64 `json:"energy_error,omitempty"`
	Marginal      *float64 `json:"marginal,omitempty"`
	MarginalOf    *string  `json:"marginal_of,omitempty"` // the name or number of a channel
	NearestMedian *float64 `json:"nearest_median,omitempty"`
	NearestLeast  *float64 `json:"nearest_least,omitempty"`
	Copies        *int     `json:"copies,omitempty"`
}

func (e *evaluator) summarise(context.Context) error {
	r := &e.result
	r.Device, r.Example = e.device.String(), "image"
	r.Images, r.TrainingImages = e.heldOut.Count, e.training.Count
	if e.wants(Quality) || e.wants(Nearest) {
		r.Samples, r.HeldOut = e.samples.scores(), e.heldOut.scores()
	}
	if e.wants(Quality) {
		r.Tied = new(e.samples.distances.Tied(*e.heldOut.distances))
	}
	return nil
}

func (s scored) scores() *Scores {
	var scores Scores
	if accuracy, known := s.reading.Accuracy(s.Labels); known {
		scores.Accuracy = &accuracy
	}
	if d := s.distances; d != nil {
		scores.Frechet, scores.Kernel = &d.Frechet, &d.Kernel
		if !math.IsNaN(d.KernelError) {
			scores.KernelError = &d.KernelError
		}
	}
	if s.neighbours != nil {
		scores.addNeighbours(s.neighbours)
	}
	return &scores
}

func (s *Scores) addNeighbours(neighbours []evaluate.Neighbour) {
	distances := column(neighbours, func(n evaluate.Neighbour) float64 { return n.Distance })
	slices.Sort(distances)
	s.NearestMedian = new(stat.Quantile(0.5, stat.Empirical, distances, nil))
	s.NearestLeast = &distances[0]
	s.Copies = new(countCopies(neighbours))
}

// column returns a number for each item.
func column[T any](items []T, value func(T) float64) []float64 {
	values := make([]float64, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	return values
}

// neighbourResults returns the columns that describe each sample's neighbour. files may name the training examples.
func neighbourResults(neighbours []evaluate.Neighbour, files []string) []datasets.Result {
	number := func(name string, value func(evaluate.Neighbour) float64) datasets.Result {
		return datasets.Result{Name: name, Columns: []string{name}, Values: column(neighbours, value)}
	}
	nearest := number("nearest", func(n evaluate.Neighbour) float64 { return float64(n.Index) })
	nearest.Integer, nearest.Labels = true, files
	return []datasets.Result{
		nearest, number("distance", func(n evaluate.Neighbour) float64 { return n.Distance }), number("ratio", evaluate.Neighbour.Ratio),
	}
}

// numbered names the rows of samples by their files, or else by their places.
func numbered(files []string, places []int) datasets.Layout {
	names := datasets.Names(files)
	for _, place := range places[len(names):] {
		names = append(names, strconv.Itoa(place))
	}
	return names.Layout("sample")
}

// write lists each sample.
func (e *evaluator) write() error {
	if e.Out == "" {
		return nil
	}
	s := e.samples
	results := neighbourResults(s.neighbours, e.training.Files)
	add := func(name string, classes []int) {
		if classes != nil {
			values := column(classes, func(class int) float64 { return float64(class) })
			results = append(results, datasets.Result{Name: name, Columns: []string{name}, Values: values, Integer: true, Labels: e.training.ClassNames})
		}
	}
	add("read_as", s.reading.Classes)
	add("class", s.Labels)
	return datasets.WriteResults(e.Out, nil, numbered(s.Files, s.places), results...)
}

// plot draws four rows: the samples that are most like copies, their training images,
// and the same for the held-out images.
func (e *evaluator) plot() error {
	if e.Plot == "" {
		return nil
	}
	columns := min(e.samples.Count, 12)
	var rows []*datasets.Images
	for _, s := range []scored{e.samples, e.heldOut} {
		order := lists.Range(s.Count)
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(s.neighbours[a].Ratio(), s.neighbours[b].Ratio()) })
		var nearest []int
		for _, i := range order[:columns] {
			nearest = append(nearest, s.neighbours[i].Index)
		}
		above, err := s.Subset(order[:columns])
		if err != nil {
			return err
		}
		below, err := e.training.Subset(nearest)
		if err != nil {
			return err
		}
		rows = append(rows, above, below)
	}
	values, err := pictures.Floats(joined(rows...))
	if err != nil {
		return err
	}
	grid, err := pictures.Grid(values, columns)
	if err != nil {
		return err
	}
	return chart.Picture(e.Plot, grid, "samples", "nearest in training", "held out", "nearest in training")
}
