package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/diffusion/evaluate"
	"github.com/mote/mote/kernels/cpu"
)

// request is a colour and a digit, by their numbers.
type request struct{ colour, digit int }

// score prints how many of a model's pictures show the colour and the digit that were
// asked for. A classifier of the grey digits reads the shape.
func score(ctx context.Context, checkpoint string) (err error) {
	const count, guidance = 200, 2.0
	model, err := diffusion.Load(checkpoint)
	if err != nil {
		return err
	}
	if model.UNet.InChannels != len(colour{}.rgb) {
		return fmt.Errorf("%s does not draw in colour", checkpoint)
	}
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, device.Close()) }()
	classifier, err := evaluate.TrainClassifier(ctx, device, datasets.Digits(), nil)
	if err != nil {
		return err
	}
	var seen []request
	for i := range len(colours) * len(digits) {
		if r := (request{i / len(digits), i % len(digits)}); !withheld(colours[r.colour], r.digit) {
			seen = append(seen, r)
		}
	}
	fmt.Printf("Of %d pictures           colour  digit  both\n", count)
	for _, test := range []struct {
		name     string
		requests []request
	}{{"a red seven", []request{{0, 7}}}, {"a blue three (unseen)", []request{{2, 3}}}, {"all seen pairs", seen}} {
		options := diffusion.SampleOptions{Count: count, Guidance: new(guidance)}
		for _, r := range test.requests {
			options.Prompts = append(options.Prompts, fmt.Sprintf(wordings[0], colours[r.colour].name, digits[r.digit]))
		}
		pictures, err := model.Sample(ctx, device, options)
		if err != nil {
			return err
		}
		shapes, inks := separate(pictures.Float32s(), model.Shape(count))
		reading, err := classifier.Read(ctx, device, shapes)
		if err != nil {
			return err
		}
		right := map[[2]bool]int{}
		for i := range count {
			want := test.requests[i%len(test.requests)]
			right[[2]bool{inks[i] == want.colour, reading.Classes[i] == want.digit}]++
		}
		both := right[[2]bool{true, true}]
		fmt.Printf("%-25s %6d %6d %5d\n", test.name, both+right[[2]bool{true, false}], both+right[[2]bool{false, true}], both)
	}
	return nil
}

// separate returns each picture's brightest channel, and the colour whose hue is nearest to its ink's.
func separate(pictures []float32, s datasets.Shape) (shapes *datasets.Images, inks []int) {
	shapes = &datasets.Images{Count: s.Count, Height: s.Height, Width: s.Width, Channels: 1}
	pixels := s.Height * s.Width
	for picture := range slices.Chunk(pictures, s.Channels*pixels) {
		ink := make([]float64, s.Channels)
		for at := range pixels {
			brightest := 0.0
			for channel := range ink {
				level := float64(picture[channel*pixels+at]+1) / 2
				ink[channel], brightest = ink[channel]+level, max(brightest, level)
			}
			shapes.Pixels = append(shapes.Pixels, uint8(255*brightest))
		}
		likeness := make([]float64, len(colours))
		for i, c := range colours {
			likeness[i] = floats.Dot(ink, c.rgb[:]) / floats.Norm(c.rgb[:], 2)
		}
		inks = append(inks, floats.MaxIdx(likeness))
	}
	return shapes, inks
}
