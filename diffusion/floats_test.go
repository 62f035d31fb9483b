package diffusion

import (
	"bytes"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/internal/fakeranks"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/nn"
	"github.com/mote/mote/ranks"
)

// points are rows of N(5000, 300²), a constant, and that first column's sign with a little noise, in thousandths.
func points() *datasets.Examples {
	e, random := &datasets.Examples{Count: 2000, Shape: []int{3}, Names: []string{"big", "same", "small"}}, rand.New(rand.NewPCG(1, 2))
	for range e.Count {
		z := random.NormFloat64()
		e.Values = append(e.Values, float32(5000+300*z), 0.1, float32((math.Copysign(1, z)+0.1*random.NormFloat64())/1000))
	}
	return e
}

func pointRecipe(features, steps int) Recipe {
	c, r := nn.DefaultMLPConfig(features), DefaultRecipe()
	c.Width, c.Layers, c.TimeEmbeddingSize = 32, 2, 16
	r.Network, r.Budget.Steps, r.LearningRate = c, steps, 0.01
	return r
}

func fitted(t *testing.T, data datasets.Data, recipe Recipe) *Model {
	trainer, dir := must(NewTrainer(open(t, cpu.Options{Threads: 1}), data, recipe)), t.TempDir()
	defer trainer.Close()
	check(t, trainer.HoldOut(data), trainer.Train(t.Context(), nil), must(trainer.Model()).Save(dir))
	return must(recipe.own().Load(dir))
}

func column(draws *tensor.Dense, c int) (values []float64) {
	for row := range slices.Chunk(draws.Float32s(), draws.Size()/draws.Shape()[0]) {
		values = append(values, float64(row[c]))
	}
	return values
}

func TestEachObjectiveLearnsPointsInTheirUnits(t *testing.T) {
	device := open(t, cpu.Options{Threads: 1})
	for _, o := range []Objective{nil, Flow{}, EDM{}, zeroSNR()} {
		recipe := pointRecipe(3, 1000)
		recipe.Objective = o
		m := fitted(t, points(), recipe)
		draws := must(m.Sample(t.Context(), device, SampleOptions{Count: 1000}))
		mean, sd := stat.MeanStdDev(column(draws, 0), nil)
		correlation := stat.Correlation(column(draws, 0), column(draws, 2), nil) // √(2/π) in truth
		if !(math.Abs(mean-5000) < 50 && math.Abs(sd-300) < 40 && math.Abs(correlation-0.8) < 0.06) {
			t.Errorf("%T: the mean is %.0f, the deviation %.0f and the correlation %.2f", o, mean, sd, correlation)
		}
		if same := slices.Compact(column(draws, 1)); len(same) != 1 || float32(same[0]) != 0.1 || draws.Dims() != 2 || m.Names[1] != "same" {
			t.Errorf("%T: the constant column of %v has %d values", o, draws.Shape(), len(same))
		}
		// A small positive third value says that the first is above its mean, and then 5000 + 300·√(2/π) on average.
		observed := Observation{Values: []float64{math.NaN(), math.NaN(), 0.001}, NoiseSD: 0.0001}
		p := must(m.Posterior(t.Context(), device, observed, PosteriorOptions{SampleOptions: SampleOptions{Count: 1}, Particles: 256}))
		if got := p.Mean.Float32s()[0]; !(math.Abs(float64(got)-5239) < 60) {
			t.Errorf("%T: the posterior mean is %g", o, got)
		}
	}
}

func TestFineTuningStandardisesOnlyTheColumnsThatMoved(t *testing.T) {
	base, recipe := fitted(t, points(), pointRecipe(3, 1)), DefaultRecipe()
	recipe.From, recipe.Budget.Steps = t.TempDir(), 1
	check(t, base.Save(recipe.From))
	data := &datasets.Examples{Count: 2, Shape: []int{3}, Values: []float32{4900, 1, 10, 5300, 3, 30}}
	old, got := base.Codec.(Standard), fitted(t, data, recipe).Codec.(Standard)
	if !slices.Equal(got.Mean, []float64{old.Mean[0], 2, 20}) || !slices.Equal(got.Deviation, []float64{old.Deviation[0], 1, 10}) {
		t.Errorf("got %v from %v", got, old)
	}
}

// For normal data of variance 1 the true reverse step has the large variance, so few steps with the small one are too narrow.
func TestLearntVariancesKeepTheSpreadInFewSteps(t *testing.T) {
	data, recipe := points(), pointRecipe(1, 1500)
	data.Shape, data.Names, data.Values = []int{1}, nil, convert(make([]float32, data.Count), column(tensor.New(tensor.WithShape(data.Count, 3), tensor.WithBacking(data.Values)), 0))
	c := recipe.Network.(nn.MLPConfig)
	c.OutFeatures = 2
	recipe.Network, recipe.Schedule.Variance = c, LearntVariance
	recipe.Schedule.Timesteps, recipe.Schedule.BetaStart, recipe.Schedule.BetaEnd = 10, 0.01, 0.9
	m := fitted(t, data, recipe)
	spread := func(s Solver) float64 {
		return stat.StdDev(column(must(m.Sample(t.Context(), open(t, cpu.Options{}), SampleOptions{Count: 2000, Solver: s})), 0), nil)
	}
	if learnt, small := spread(Solver{Method: DDPM}), spread(Solver{Method: DDIM, Steps: 10, Eta: 1}); !(math.Abs(learnt-300) < 20 && small < 270) {
		t.Errorf("the deviation is %.0f, and %.0f with the small variance", learnt, small)
	}
}

func TestEveryArchitectureTakesEveryShape(t *testing.T) {
	for _, shape := range [][]int{{5}, {2, 19}, {2, 5, 9}, {1, 2, 3, 3}} {
		for _, architecture := range []Architecture{UNet, DiT, MLP} {
			data := &datasets.Examples{Count: 2, Shape: shape, Values: points().Values[:2*sizeOf(shape)], Labels: []int{0, 1}, Classes: 2}
			data.Given = &datasets.Examples{Count: 2, Shape: []int{1}, Values: []float32{1, 2}}
			recipe := DefaultRecipe()
			recipe.Architecture, recipe.Batch, recipe.Budget.Steps, recipe.Schedule.Variance = architecture, 1, 1, LearntVariance
			options := SampleOptions{Count: 1, Solver: Solver{Method: DDPM, Steps: 2}, Guidance: new(2.0)}
			options.Given = tensor.New(tensor.WithShape(1, 1), tensor.WithBacking([]float32{1}))
			if got := must(fitted(t, data, recipe).Sample(t.Context(), open(t, cpu.Options{}), options)).Shape(); !slices.Equal(got[1:], shape) {
				t.Errorf("%s draws %v for %v", architecture, got, shape)
			}
		}
	}
}

func TestAModelOfPairsFollowsWhatItIsGiven(t *testing.T) {
	data, small := halves().Examples(), &datasets.Images{Count: 10, Height: 2, Width: 1, Channels: 1}
	for i := range small.Count {
		small.Pixels = append(small.Pixels, uint8(255*(1-i%2)), uint8(255*(i%2)))
	}
	data.Labels, data.Classes, data.Given = nil, 0, small.Examples()
	recipe := tinyRecipe(150)
	recipe.UNet.InChannels, recipe.UNet.ClassEmbeddings, recipe.LearningRate = 2, 0, 5e-3
	m, device := fitted(t, data, recipe), open(t, cpu.Options{})
	given := tensor.New(tensor.WithShape(2, 1, 2, 1), tensor.WithBacking([]float32{1, -1, -1, 1}))
	for i, v := range must(m.Sample(t.Context(), device, SampleOptions{Count: 10, Given: given})).Float32s() {
		if (v > 0) != (halves().Pixels[i] > 127) {
			t.Fatalf("value %d is %g", i, v)
		}
	}
	_, err := m.Sample(t.Context(), device, SampleOptions{Count: 1})
	wantError(t, err, "trained on pairs")
	_, err = m.Sample(t.Context(), device, SampleOptions{Count: 1, Given: filled(1, 0)})
	wantError(t, err, "[1 2 1] as in training")
	data.Given = data.Given.View([]int{0, 1})
	_, err = NewTrainer(device, data, recipe)
	wantError(t, err, "10 examples and 2 given")
}

func TestANaNIsNamed(t *testing.T) {
	data := points()
	data.Values[3*7+2] = float32(math.NaN())
	_, err := NewTrainer(open(t, cpu.Options{}), data, DefaultRecipe())
	wantError(t, err, "example 7, counting from 0, has NaN in small")
}

// These are parts of a caller's own.
type (
	ownNetwork   struct{ Width int }
	ownObjective struct{ Flow }
	ownCodec     struct{ Standard }
)

func (n *ownNetwork) Build(g *nn.Graph, x nn.Value, in nn.Conditions) nn.Value {
	hidden := g.Dropout(0.1, in.Dropout, g.SiLU(g.Linear("hidden", n.Width, x)))
	return g.Linear("out", 3, hidden)
}

func TestOwnPartsResumeExactly(t *testing.T) {
	device, recipe := open(t, cpu.Options{}), DefaultRecipe()
	recipe.Network, recipe.Objective, recipe.Codec = &ownNetwork{Width: 7}, ownObjective{Flow{Shift: 2}}, ownCodec{must(Standardise(points()))}
	recipe.Budget.Steps = 9
	train := func(run *Run, stopAt int) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		_, err := run.Train(ctx, device, points(), TrainOptions{Progress: func(s Step) {
			if s.Number == stopAt {
				cancel()
			}
		}})
		if check(t, run.Close()); errors.Is(err, context.Canceled) != (stopAt > 0) {
			t.Fatalf("training gives %v", err)
		}
	}
	whole, broken, own := t.TempDir(), t.TempDir(), Own{&ownNetwork{}, ownObjective{}, ownCodec{}}
	train(must(CreateRun(whole, Source{}, recipe)), 0)
	train(must(CreateRun(broken, Source{}, recipe)), 4)
	_, err := OpenRun(broken)
	wantError(t, err, "diffusion.ownNetwork is a Go program's own type")
	train(must(own.OpenRun(broken)), 0)
	for _, name := range []string{stateFile, planFile, recordFile} {
		if !bytes.Equal(must(os.ReadFile(filepath.Join(whole, name))), must(os.ReadFile(filepath.Join(broken, name)))) {
			t.Errorf("%s differs", name)
		}
	}
	if m := must(own.Load(broken)); *m.Network.(*ownNetwork) != (ownNetwork{7}) || m.Objective != recipe.Objective {
		t.Errorf("got %+v", m)
	}
	_, err = Own{Network: own.Network}.Load(broken)
	wantError(t, err, "diffusion.ownObjective")
	recipe.Codec = nil
	_, err = NewTrainer(device, halves(), recipe)
	wantError(t, err, "must return the shape [1 8 4 1]")
}

func TestOwnPartsTrainOverRanks(t *testing.T) {
	recipe, own := DefaultRecipe(), Own{Network: &ownNetwork{}, Objective: ownObjective{}}
	recipe.Network, recipe.Objective, recipe.Budget.Steps = &ownNetwork{Width: 7}, ownObjective{Flow{Shift: 2}}, 5
	weightsOver := func(n int) []float32 {
		dir := t.TempDir()
		run := must(CreateRun(dir, Source{}, recipe))
		check(t, fakeranks.Run(n, func(g *ranks.Group) error {
			shared, err := own.ShareRun(g, map[int]*Run{0: run}[g.Rank()])
			if err == nil {
				_, err = shared.Train(t.Context(), open(t, cpu.Options{Threads: 1}), points(), TrainOptions{})
			}
			return err
		})...)
		check(t, run.Close())
		return flat(must(own.Load(dir)).Weights)
	}
	if off := conformance.Error(weightsOver(2), weightsOver(1)); !(off < 1e-5) {
		t.Errorf("the weights are off by %.2g", off)
	}
}
