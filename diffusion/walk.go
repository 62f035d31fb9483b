package diffusion

import (
	"errors"
	"math"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/philox"
)

// Walk interpolates between seeds. Image i becomes frame i mod Frames of walk i / Frames.
// Walk w passes through image w of each seed in turn, and has that image's class and prompt.
type Walk struct {
	Seeds  []uint64 // two or more, in place of SampleOptions.Seed
	Frames int      // in a walk, with both its ends
}

func (w *Walk) check() error {
	if w == nil {
		return nil
	}
	if len(w.Seeds) < 2 {
		return errors.New("interpolation needs two seeds or more")
	}
	return advice.CheckRange("the number of frames", w.Frames, 2, math.MaxInt32)
}

// noiseSource is one term of an image's noise.
type noiseSource struct {
	seed   uint64
	item   int
	weight float64
}

func (n noiseSource) stream(purpose philox.Purpose, step int) philox.Stream {
	return philox.Stream{Seed: n.seed, Purpose: purpose, Item: uint32(n.item), Step: uint32(step)}
}

// item returns the number that picks an image's noise, class, prompt and picture.
func (o SampleOptions) item(image int) int {
	if o.Walk == nil {
		return image
	}
	return image / o.Walk.Frames
}

// sources returns the terms of an image's noise. Only a walk has a second. It follows a
// circle from seed to seed, on which the noise stays standard normal; on a line it would shrink.
func (o SampleOptions) sources(image int) [2]noiseSource {
	w, item := o.Walk, o.item(image)
	if w == nil {
		return [2]noiseSource{{o.Seed, item, 1}}
	}
	position := float64(image%w.Frames) * float64(len(w.Seeds)-1) / float64(w.Frames-1)
	leg := min(int(position), len(w.Seeds)-2)
	from, to, along := w.Seeds[leg], w.Seeds[leg+1], position-float64(leg)
	if from == to {
		along = 0
	}
	return [2]noiseSource{{from, item, math.Sin((1 - along) * math.Pi / 2)}, {to, item, math.Sin(along * math.Pi / 2)}}
}

// startNoise fills noise with that of an image, and may overwrite scratch, which is as long.
func (o SampleOptions) startNoise(noise, scratch []float32, image int) {
	sources := o.sources(image)
	sources[0].stream(philox.StartNoise, 0).Normals(noise)
	if o.Walk == nil {
		return
	}
	sources[1].stream(philox.StartNoise, 0).Normals(scratch)
	for i := range noise {
		noise[i] = float32(sources[0].weight*float64(noise[i]) + sources[1].weight*float64(scratch[i]))
	}
}
