package evaluate

import "math"

// An outline is a histogram of oriented gradients (Dalal and Triggs, 2005) over a whole image:
//
//	h[k] = Σ |g|² max(0, 1 − |angle(g)·directions/2π − k|),   outline = √(h / Σh)
//
// where g is a pixel's Sobel gradient in the channel in which it is steepest. It is much the
// same for a shape of any colour, size and place, and a blob's is flat. Wei et al. (2022) found
// that predicting such histograms teaches better features than predicting pixels does.

const (
	directions = 16
	// faintest is the energy of one edge pixel of a few grey levels. It keeps a blank image's outline at zero.
	faintest = 0.01
)

// outline writes the outline of an image.
func (c *Classifier) outline(dst, image []float32) {
	var energies [directions]float64
	total := faintest
	for y := range c.height {
		for x := range c.width {
			across, down := c.gradient(image, y, x)
			energy := across*across + down*down
			bin, past := math.Modf(directions * (1 + math.Atan2(down, across)/(2*math.Pi)))
			energies[int(bin)%directions] += (1 - past) * energy
			energies[int(bin+1)%directions] += past * energy
			total += energy
		}
	}
	for k, energy := range energies {
		dst[k] = float32(math.Sqrt(energy / total))
	}
}

// gradient returns the Sobel gradient of a pixel's steepest channel. The image's edges are repeated.
func (c *Classifier) gradient(image []float32, y, x int) (across, down float64) {
	line := c.width * c.channels
	above, middle, below := image[max(y-1, 0)*line:], image[y*line:], image[min(y+1, c.height-1)*line:]
	left, centre, right := max(x-1, 0)*c.channels, x*c.channels, min(x+1, c.width-1)*c.channels
	for channel := range c.channels {
		column := func(at int) float32 { return above[at+channel] + 2*middle[at+channel] + below[at+channel] }
		row := func(of []float32) float32 { return of[left+channel] + 2*of[centre+channel] + of[right+channel] }
		dx, dy := float64(column(right)-column(left)), float64(row(below)-row(above))
		if dx*dx+dy*dy > across*across+down*down {
			across, down = dx, dy
		}
	}
	return across, down
}
