package stan

import (
	"compress/gzip"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

// published is a program of posteriordb, with CmdStan's gradient at a point.
type published struct {
	Point, Gradient []float64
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
