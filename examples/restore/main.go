// Command restore draws the picture in docs/inverse.md: masked and downsampled digits, restored by the built-in model.
// Each row has the digit, what was observed of it, the posterior's mean and deviation, and some draws.
package main

import (
	"context"
	"flag"
	"fmt"
	"image/png"
	"io"
	"log"
	"math"
	"math/rand/v2"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/pictures"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/diffusion/digits"
	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/kernels/cpu"
)

const side, noise, draws = 28, 0.05, 6

// observe measures a digit with noise: its lower half if factor is 1, and otherwise the means of its blocks.
// It also returns that as a picture, which is grey where nothing was seen.
func observe(digit []float32, factor int, random *rand.Rand) (y diffusion.Observation, picture []float32, err error) {
	x, small := make([]float64, len(digit)), side/factor
	for i, v := range digit {
		x[i] = float64(v)
	}
	y = diffusion.Observation{Values: make([]float64, small*small), NoiseSD: noise}
	if y.Operator, err = diffusion.Downsample([]int{1, side, side}, factor); err != nil {
		return y, nil, err
	}
	y.Operator.Apply(y.Values, x)
	for i := range y.Values {
		y.Values[i] += noise * random.NormFloat64()
	}
	for i := range digit {
		picture = append(picture, float32(y.Values[i/side/factor*small+i%side/factor]))
		if factor == 1 && i < len(digit)/2 {
			y.Values[i], picture[i] = math.NaN(), 0
		}
	}
	return y, picture, nil
}

func run(ctx context.Context, path string, each int, options diffusion.PosteriorOptions) error {
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		return err
	}
	model, err := digits.Model()
	if err != nil {
		return err
	}
	var cells []float32
	all, digit, random := datasets.Digits().Examples(), make([]float32, side*side), rand.New(rand.NewPCG(1, 2))
	for row := range 2 * each {
		if err := all.Read(digit, row); err != nil {
			return err
		}
		factor := []int{1, 4}[row/each]
		observation, seen, err := observe(digit, factor, random)
		if err != nil {
			return err
		}
		p, err := model.Posterior(ctx, device, observation, options)
		if err != nil {
			return err
		}
		cells = append(append(append(cells, digit...), seen...), p.Mean.Float32s()...)
		for _, sd := range p.SD.Float32s() {
			cells = append(cells, 2*sd-1)
		}
		cells = append(cells, p.Draws.Float32s()...)
		fmt.Printf("row %d: %d of %d filters collapsed; the first is %+v\n", row+1, p.Collapsed(), len(p.Filters), p.Filters[0])
	}
	grid, err := pictures.Grid(tensor.New(tensor.WithShape(len(cells)/side/side, 1, side, side), tensor.WithBacking(cells)), 4+draws)
	if err != nil {
		return err
	}
	return atomicfile.Replace(path, func(w io.Writer) error { return png.Encode(w, grid) })
}

func main() {
	options := diffusion.PosteriorOptions{SampleOptions: diffusion.SampleOptions{Count: draws}}
	out := flag.String("out", "restored.png", "the picture to write")
	each := flag.Int("digits", 3, "the number to mask, and the number to downsample")
	flag.IntVar(&options.Particles, "particles", 16, "in each filter")
	flag.Parse()
	if err := run(context.Background(), *out, *each, options); err != nil {
		log.Fatal(err)
	}
}
