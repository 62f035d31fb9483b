package stan

import (
	"compress/gzip"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/mcmc"
)

// published is a program of posteriordb, with CmdStan's gradient at a point.
type published struct {
	Point, Gradient []float64
	Posterior       map[string]struct{ Mean, SD float64 } // from 10,000 reference draws, if there are any
	folder          string
}

func corpus(t testing.TB) (all []published) {
	files, _ := filepath.Glob(filepath.Join(os.Getenv("MOTE_DATA"), "stan", "*", "expected.json.gz"))
	if len(files) == 0 {
		t.Skip("MOTE_DATA does not name a folder with stan/")
	}
	for _, name := range files {
		file := must(os.Open(name))(t)
		p := published{folder: filepath.Dir(name)}
		must(0, json.NewDecoder(must(gzip.NewReader(file))(t)).Decode(&p))(t)
		must(0, file.Close())(t)
		all = append(all, p)
	}
	return all
}

func (p published) bind(t testing.TB) *Model {
	program := must(Load(filepath.Join(p.folder, "model.stan")))(t)
	values := must(tables.ReadVariables(t.Context(), filepath.Join(p.folder, "data.json.gz"), program.Needs()))(t)
	return must(program.Bind(t.Context(), values, Options{}))(t)
}

func TestPosteriorDBHasCmdStansGradients(t *testing.T) {
	for _, p := range corpus(t) {
		t.Run(filepath.Base(p.folder), func(t *testing.T) {
			m, tolerance := p.bind(t), 1e-8
			if regexp.MustCompile(`ode_(rk45|bdf)`).Match(must(os.ReadFile(filepath.Join(p.folder, "model.stan")))(t)) {
				tolerance = 1e-5
			}
			if len(m.Warnings()) > 0 {
				t.Error(m.Warnings())
			}
			for _, layout := range layouts {
				gradient := stepOnce(t, gradientStep(m), layout, make([]float64, m.Dim()), p.Point)[2] // The first leaves its memory behind.
				near(t, "the gradient", gradient, p.Gradient, tolerance)
			}
			drawAt(t, m, p.Point)
		})
	}
}

func TestPosteriorDBHasItsReferencePosteriors(t *testing.T) {
	device := must(cpu.New(cpu.Options{}))(t)
	for _, p := range corpus(t) {
		if p.Posterior == nil {
			continue
		}
		t.Run(filepath.Base(p.folder), func(t *testing.T) {
			const referenceDraws, errors = 10_000, 4.5
			compared := 0
			for _, got := range must(mcmc.Run(t.Context(), device, p.bind(t), mcmc.Options{}))(t).Parameters {
				want, ok := p.Posterior[got.Name]
				if !ok {
					continue
				}
				compared++
				meanError := want.SD * math.Sqrt(1/min(got.ESSBulk, got.ESSTail)+1.0/referenceDraws)
				sdError := meanError * math.Sqrt2 // for tails as heavy as the exponential's
				if got.Name == "K_m" || got.Name == "V_m" {
					sdError = math.Inf(1) // Only their ratio is fixed by the data, and their Cauchy priors leave no finite variance.
				}
				if !(math.Abs(got.Mean-want.Mean) < errors*meanError && math.Abs(got.SD-want.SD) < errors*sdError) {
					t.Errorf("%s is %.4g ± %.3g, not %.4g ± %.3g", got.Name, got.Mean, got.SD, want.Mean, want.SD)
				}
			}
			if compared != len(p.Posterior) {
				t.Errorf("%d of the reference's %d names were drawn", compared, len(p.Posterior))
			}
		})
	}
}

// BenchmarkBind times reading the data and compiling the blocks.
func BenchmarkBind(b *testing.B) {
	for _, p := range corpus(b) {
		b.Run(filepath.Base(p.folder), func(b *testing.B) {
			for b.Loop() {
				p.bind(b)
			}
		})
	}
}

// BenchmarkGradient times a gradient for each of four chains, in the layout that a sampler would take.
func BenchmarkGradient(b *testing.B) {
	const chains = 4
	device := must(cpu.New(cpu.Options{}))(b)
	for _, p := range corpus(b) {
		b.Run(filepath.Base(p.folder), func(b *testing.B) {
			m := p.bind(b)
			program := lanes.Compile(gradientStep(m), chains)
			steps := min(max(1<<24/program.Cost(), 4), 1<<18/m.Dim()+1)
			job := lanes.Job{Lengths: slices.Repeat([]int{steps}, chains), Passes: []lanes.Pass{{Program: program}}, Streams: []lanes.Stream{
				{Values: slices.Repeat(p.Point, steps), Starts: make([]int, chains)}, {}, {},
			}}
			must(0, lanes.Run(b.Context(), device, job))(b)
			for b.Loop() {
				must(0, lanes.Run(b.Context(), device, job))(b)
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*steps), "µs/4gradients")
			b.ReportMetric(float64(program.Len()), "lines")
			b.ReportMetric(map[bool]float64{true: 1}[program.Wide], "wide")
		})
	}
}
