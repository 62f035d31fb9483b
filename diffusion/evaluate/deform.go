package evaluate

import (
	"math"
	"slices"
)

// Where each colour has its own shape, a network can guess an outline from the colour. These
// flaws change the shape and keep the colour and the sharpness, so that it has to look.

const (
	warpShare   = 6 // a pixel moves by up to the shorter side over this
	roundRadius = 2 // the least at which a median takes more than one pixel off a corner
)

// warp slides the rows and columns of an image along one period of a sine.
func (c *Classifier) warp(image []float32, amount float32, phases [2]float64) {
	side := float64(min(c.height, c.width))
	slides := func(count int, phase float64) []int {
		by := make([]int, count)
		for i := range by {
			by[i] = int(math.Round(float64(amount) * side / warpShare * math.Sin(2*math.Pi*(float64(i)/side+phase))))
		}
		return by
	}
	right, down, before := slides(c.height, phases[0]), slides(c.width, phases[1]), slices.Clone(image)
	for y := range c.height {
		for x := range c.width {
			copy(c.pixel(image, y, x), c.pixel(before, y-down[x], x-right[y]))
		}
	}
}

// round moves an image towards its median filter, which wears corners away and keeps straight edges.
func (c *Classifier) round(image []float32, amount float32) {
	before, window := slices.Clone(image), []float32(nil)
	for y := range c.height {
		for x := range c.width {
			pixel := c.pixel(image, y, x)
			for channel := range pixel {
				window = window[:0]
				for down := -roundRadius; down <= roundRadius; down++ {
					for right := -roundRadius; right <= roundRadius; right++ {
						window = append(window, c.pixel(before, y+down, x+right)[channel])
					}
				}
				slices.Sort(window)
				pixel[channel] += amount * (window[len(window)/2] - pixel[channel])
			}
		}
	}
}

// pixel returns the channels of the pixel of an image that is nearest to a place.
func (c *Classifier) pixel(image []float32, y, x int) []float32 {
	y, x = min(max(y, 0), c.height-1), min(max(x, 0), c.width-1)
	return image[(y*c.width+x)*c.channels:][:c.channels]
}
