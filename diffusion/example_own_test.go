package diffusion_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/nn"
)

// gated is a network of gated layers, for points. Its exported fields are stored with the model.
type gated struct{ Width, Layers int }

func (n gated) Build(g *nn.Graph, x nn.Value, in nn.Conditions) nn.Value {
	batch, features := x.Shape()[0], x.Shape()[3]
	h := g.Linear("in", n.Width, x, g.Reshape(in.Timesteps, batch, 1, 1, 1))
	for i := range n.Layers {
		gate := g.SiLU(g.Linear(fmt.Sprint("gate.", i), n.Width, h))
		h = g.Add(h, g.Multiply(gate, g.Linear(fmt.Sprint("value.", i), n.Width, g.LayerNorm(fmt.Sprint("norm.", i), h))))
	}
	return g.Linear("out", features, h)
}

// arc is an objective that turns an example into noise along a quarter circle, and predicts the tangent.
type arc struct{}

func (arc) Level(t float64) diffusion.Level {
	angle := 0.002 + t*(math.Pi/2-0.004)
	sin, cos := math.Sincos(angle)
	return diffusion.Level{Signal: cos, Noise: sin, TargetSignal: -sin, TargetNoise: cos, Timestep: angle}
}

func (arc) Draw(quantile float64) (t, weight float64) { return quantile, 1 }

// Train a network and an objective of your own on a circle of radius 100, stop, resume, and sample.
func ExampleOwn() {
	circle, random := &datasets.Examples{Count: 1000, Shape: []int{2}}, rand.New(rand.NewPCG(1, 2))
	for range circle.Count {
		sin, cos := math.Sincos(2 * math.Pi * random.Float64())
		circle.Values = append(circle.Values, float32(100*cos), float32(100*sin))
	}
	ctx, device, dir := context.Background(), must(cpu.New(cpu.Options{})), must(os.MkdirTemp("", "circle"))
	defer func() { _ = os.RemoveAll(dir) }()

	recipe := diffusion.DefaultRecipe()
	recipe.Network, recipe.Objective = gated{Width: 32, Layers: 3}, arc{}
	recipe.Budget.Steps, recipe.LearningRate = 500, 0.005
	run := must(diffusion.CreateRun(dir, diffusion.Source{}, recipe))
	must(run.Train(ctx, device, circle, diffusion.TrainOptions{}))
	must(run, run.Close())

	// Later, in any program that has the two types.
	own := diffusion.Own{Network: gated{}, Objective: arc{}}
	run = must(own.OpenRun(dir))
	defer func() { _ = run.Close() }()
	summary := must(run.Train(ctx, device, circle, diffusion.TrainOptions{Budget: diffusion.Budget{Steps: 2000}}))
	model := must(own.Load(dir))
	fmt.Printf("%+v after %d steps\n", model.Network, summary.Steps)

	for _, method := range []diffusion.Method{diffusion.UniPC, diffusion.Heun} {
		options := diffusion.SampleOptions{Count: 100, Solver: diffusion.Solver{Method: method}}
		points, radius := must(model.Sample(ctx, device, options)).Float32s(), 0.0
		for i := 0; i < len(points); i += 2 {
			radius += math.Hypot(float64(points[i]), float64(points[i+1])) / 100
		}
		fmt.Println(method, "draws at a radius of about", 10*math.Round(radius/10))
	}
	// Output:
	// {Width:32 Layers:3} after 2000 steps
	// unipc draws at a radius of about 100
	// heun draws at a radius of about 100
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
