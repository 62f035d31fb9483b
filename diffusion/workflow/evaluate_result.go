package workflow

import (
	"cmp"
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
)

// Evaluation is what an [EvaluateJob] measured. Whatever was not asked for is nil or zero.
type Evaluation struct {
	Bound   *evaluate.Bound `json:"bound,omitempty"`
	Samples *Scores         `json:"samples,omitempty"`
	HeldOut *Scores         `json:"held_out,omitempty"`
	// Tied says that the two kernel distances differ by no more than chance.
	Tied *bool `json:"tied,omitempty"`

	Images          int `json:"images"` // in each of the two sets
	TrainingImages  int `json:"training_images"`
	ReferenceImages int `json:"reference_images,omitempty"` // that the distances are to

	Sampler  diffusion.Method `json:"sampler,omitempty"`
	Steps    int              `json:"steps,omitempty"`
	Device   string           `json:"device"`
	Seconds  float64          `json:"seconds"`
	Warnings []advice.Warning `json:"-"`
}

// Scores are those of a set of images: see [evaluate.Distances] and [evaluate.Neighbour].
type Scores struct {
	Accuracy      *float64 `json:"accuracy,omitempty"` // the share that is read as its class
	Frechet       *float64 `json:"frechet,omitempty"`
	Kernel        *float64 `json:"kernel,omitempty"`
	KernelError   *float64 `json:"kernel_error,omitempty"`
	NearestMedian *float64 `json:"nearest_median,omitempty"`
	NearestLeast  *float64 `json:"nearest_least,omitempty"`
	Copies        *int     `json:"copies,omitempty"`
}

func (e *evaluator) summarise() {
	r := &e.result
	r.Device = e.device.String()
	r.Images, r.TrainingImages = e.heldOut.Count, e.training.Count
	if e.wants(Quality) || e.wants(Nearest) {
		r.Samples, r.HeldOut = e.samples.scores(), e.heldOut.scores()
	}
	if e.wants(Quality) {
		r.Tied = new(e.samples.distances.Tied(*e.heldOut.distances))
	}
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
		distances := s.column(func(i int) float64 { return s.neighbours[i].Distance })
		slices.Sort(distances)
		scores.NearestMedian = new(stat.Quantile(0.5, stat.Empirical, distances, nil))
		scores.NearestLeast = &distances[0]
		scores.Copies = new(s.copies())
	}
	return &scores
}

// column returns a number for each image.
func (s scored) column(value func(i int) float64) []float64 {
	values := make([]float64, s.Count)
	for i := range values {
		values[i] = value(i)
	}
	return values
}

// write lists each sample.
func (e *evaluator) write() error {
	if e.Out == "" {
		return nil
	}
	s := e.samples
	number := func(name string, value func(i int) float64) datasets.Result {
		return datasets.Result{Name: name, Columns: []string{name}, Values: s.column(value)}
	}
	label := func(name string, labels []string, index func(i int) int) datasets.Result {
		r := number(name, func(i int) float64 { return float64(index(i)) })
		r.Integer, r.Labels = true, labels
		return r
	}
	results := []datasets.Result{
		label("nearest", e.training.Files, func(i int) int { return s.neighbours[i].Index }),
		number("distance", func(i int) float64 { return s.neighbours[i].Distance }),
		number("ratio", func(i int) float64 { return s.neighbours[i].Ratio() }),
	}
	if s.reading.Classes != nil {
		results = append(results, label("read_as", e.training.ClassNames, func(i int) int { return s.reading.Classes[i] }))
	}
	if s.Labels != nil {
		results = append(results, label("class", e.training.ClassNames, func(i int) int { return s.Labels[i] }))
	}
	names := datasets.Names(s.Files)
	for _, place := range s.places[len(names):] {
		names = append(names, strconv.Itoa(place))
	}
	return datasets.WriteResults(e.Out, nil, names.Layout("sample"), results...)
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
		order := counting(s.Count)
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

// counting returns 0 to n-1.
func counting(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}
