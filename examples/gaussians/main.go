// Command gaussians trains each objective on a mixture of eight Gaussians whose scales are far from 1,
// and prints how far the modes' shares of the samples are from their weights.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
)

// The modes lie on a ring, with a deviation of spread times its radius. Mode k has the weight (k + 1)/36.
const (
	modes, spread    = 8, 0.05
	xCentre, xRadius = 5000, 1000
	yCentre, yRadius = -0.02, 0.003
)

func weight(k int) float64 { return float64(k+1) / (modes * (modes + 1) / 2) }

func mixture(count int) *datasets.Examples {
	e, random := &datasets.Examples{Shape: []int{2}}, rand.New(rand.NewPCG(1, 2))
	for k := range modes {
		sin, cos := math.Sincos(2 * math.Pi * float64(k) / modes)
		for range int(weight(k) * float64(count)) {
			x, y := cos+spread*random.NormFloat64(), sin+spread*random.NormFloat64()
			e.Values = append(e.Values, float32(xCentre+xRadius*x), float32(yCentre+yRadius*y))
			e.Count++
		}
	}
	return e
}

// score returns the largest error in a mode's share, and the share of points that are within 4 deviations of no mode.
func score(points []float32) (worst, strays float64) {
	shares, each := make([]float64, modes), 2/float64(len(points))
	for p := range slices.Chunk(points, 2) {
		x, y := (float64(p[0])-xCentre)/xRadius, (float64(p[1])-yCentre)/yRadius
		k := int(math.Round(math.Atan2(y, x)/(2*math.Pi)*modes)+modes) % modes
		if sin, cos := math.Sincos(2 * math.Pi * float64(k) / modes); math.Hypot(x-cos, y-sin) < 4*spread {
			shares[k] += each
		} else {
			strays += each
		}
	}
	for k, share := range shares {
		worst = max(worst, math.Abs(share-weight(k)))
	}
	return worst, strays
}

func try(ctx context.Context, device kernels.Device, recipe diffusion.Recipe, draws int) (string, error) {
	began := time.Now()
	trainer, err := diffusion.NewTrainer(device, mixture(36_000), recipe)
	if err != nil {
		return "", err
	}
	defer trainer.Close()
	if err := trainer.Train(ctx, nil); err != nil {
		return "", err
	}
	seconds := time.Since(began).Seconds()
	model, err := trainer.Model()
	if err != nil {
		return "", err
	}
	points, err := model.Sample(ctx, device, diffusion.SampleOptions{Count: draws})
	if err != nil {
		return "", err
	}
	worst, strays := score(points.Float32s())
	return fmt.Sprintf("%.1f s of training; a weight is off by %.2f points, and %.2f%% of points stray", seconds, 100*worst, 100*strays), nil
}

func main() {
	recipe := diffusion.DefaultRecipe()
	flag.IntVar(&recipe.Budget.Steps, "steps", 12_000, "training steps")
	flag.IntVar(&recipe.Batch, "batch", recipe.Batch, "points in a step")
	flag.Uint64Var(&recipe.Seed, "seed", 0, "the seed of training")
	draws := flag.Int("n", 20_000, "points to draw")
	flag.Parse()
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, recipe.Objective = range []diffusion.Objective{recipe.Schedule, diffusion.Flow{}, diffusion.EDM{}} {
		result, err := try(context.Background(), device, recipe, *draws)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%-18T  %s\n", recipe.Objective, result)
	}
}
