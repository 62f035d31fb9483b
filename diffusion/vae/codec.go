package vae

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// A picture of more than mostWhole pixels goes in tiles. Tiles are halved down to leastTile for as long as memory is short.
const (
	mostWhole = 1280 * 1024
	usualTile = 512
	leastTile = 128
)

// Codec is a VAE on a device, for pictures of one size. It is a diffusion.Codec. Its methods take turns, so they are
// safe for concurrent use while nothing else uses the device. Each half is compiled when it is first needed.
type Codec struct {
	// Stop, if set, is asked before each tile. An error from it, such as a context's, ends the work.
	Stop func() error

	vae     *VAE
	device  kernels.Device
	latents nn.Size

	lock             sync.Mutex
	tile             int // in pixels; 0 for none
	encoder, decoder *tiler
}

// Codec returns the codec of pictures of a size. It works in tiles with a side of so many pixels.
// At 0 it takes a picture whole, unless that is larger than 1280×1024 or does not fit in memory.
func (v *VAE) Codec(device kernels.Device, size nn.Size, tile int) (*Codec, error) {
	latents, err := v.LatentSize(size)
	if err != nil {
		return nil, err
	}
	if err := v.CheckTile(tile); err != nil {
		return nil, err
	}
	if tile == 0 && size.Height*size.Width > mostWhole {
		tile = usualTile
	}
	return &Codec{vae: v, device: device, latents: latents, tile: tile}, nil
}

// LatentSize returns the size of the latents of a picture, or says why there are none.
func (v *VAE) LatentSize(size nn.Size) (nn.Size, error) {
	f := v.Factor()
	latents := nn.Size{Height: max(size.Height/f, 1), Width: max(size.Width/f, 1)}
	if fits := (nn.Size{Height: latents.Height * f, Width: latents.Width * f}); fits != size {
		return latents, fmt.Errorf("the autoencoder takes sides that are multiples of %d, such as %v, and not %v", f, fits, size)
	}
	return latents, nil
}

// CheckTile says why tiles cannot have a side, if they cannot.
func (v *VAE) CheckTile(tile int) error {
	if f := v.Factor(); tile != 0 && (tile < overlapShare*f || tile%f != 0) {
		return fmt.Errorf("a tile's side must be a multiple of %d, and at least %d, not %d", f, overlapShare*f, tile)
	}
	return nil
}

// Shape returns that of the latents of a picture.
func (c *Codec) Shape(example []int) ([]int, error) {
	image, latent := c.vae.Channels()
	f := c.vae.Factor()
	if want := []int{image, c.latents.Height * f, c.latents.Width * f}; !slices.Equal(example, want) {
		return nil, fmt.Errorf("the autoencoder takes pictures of %v, not %v", want, example)
	}
	return []int{latent, c.latents.Height, c.latents.Width}, nil
}

// Encode fills code with the mean of a picture's latents.
func (c *Codec) Encode(code, example []float32) error {
	image, latent := c.planes()
	return c.run(&c.encoder, c.vae.Encode, image, latent, code, example)
}

// Decode fills example with the picture of some latents. Its values may stray a little beyond ±1.
func (c *Codec) Decode(example, code []float32) error {
	image, latent := c.planes()
	return c.run(&c.decoder, c.vae.Decode, latent, image, example, code)
}

func (c *Codec) planes() (image, latent planes) {
	imageChannels, latentChannels := c.vae.Channels()
	return planes{imageChannels, c.vae.Factor(), c.latents}, planes{latentChannels, 1, c.latents}
}

func (c *Codec) run(half **tiler, network func(*nn.Graph, nn.Value) nn.Value, from, to planes, dst, src []float32) error {
	if len(src) != from.len() || len(dst) != to.len() {
		return fmt.Errorf("the autoencoder maps %d values to %d, not %d to %d", from.len(), to.len(), len(src), len(dst))
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	for *half == nil {
		var err error
		*half, err = newTiler(c.device, c.vae.weights, network, from, to, c.tile/c.vae.Factor())
		if err != nil && !c.shrinkTiles(err) {
			return fmt.Errorf("cannot run the autoencoder: %w", err)
		}
	}
	if err := (*half).run(dst, src, c.Stop); err != nil {
		return err
	}
	if !numeric.AllFinite(dst) {
		return errors.New("the autoencoder's result is not finite: its weights are corrupt")
	}
	return nil
}

// shrinkTiles reports whether smaller tiles may mend an error, and if so chooses them.
func (c *Codec) shrinkTiles(err error) bool {
	if _, short := errors.AsType[*kernels.OutOfMemoryError](err); !short && !errors.Is(err, kernels.ErrTooLarge) {
		return false
	}
	for tile := usualTile; tile >= max(leastTile, overlapShare*c.vae.Factor()); tile /= 2 {
		if c.tile == 0 || tile < c.tile {
			c.tile = tile
			return true
		}
	}
	return false
}

// Tile returns the side of the tiles in use, in pixels, or 0 if pictures go whole.
func (c *Codec) Tile() int {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.tile >= max(c.latents.Height, c.latents.Width)*c.vae.Factor() {
		return 0
	}
	return c.tile
}

// Close frees the codec's device memory. If it is used again, it compiles again.
func (c *Codec) Close() {
	c.lock.Lock()
	defer c.lock.Unlock()
	for _, half := range []*tiler{c.encoder, c.decoder} {
		if half != nil {
			half.plan.Close()
		}
	}
	c.encoder, c.decoder = nil, nil
}
