package evaluate

import (
	"context"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels"
)

// NearestOrMirrored is [Nearest] for a model that was trained with flips, which can also
// copy a training image left to right.
func NearestOrMirrored(ctx context.Context, device kernels.Device, images, training *datasets.Images,
	progress func(done, total int),
) ([]Neighbour, error) {
	if err := images.Check(); err != nil {
		return nil, err
	}
	n, size := images.Count, images.ImageSize()
	both := &datasets.Images{Count: 2 * n, Height: images.Height, Width: images.Width, Channels: images.Channels, Pixels: make([]uint8, 2*n*size)}
	for i := range n {
		if err := images.Read(both.Pixels[i*size:], i); err != nil {
			return nil, err
		}
	}
	copy(both.Pixels[n*size:], both.Pixels[:n*size])
	both.Format().Mirror(both.Pixels[n*size:])
	found, err := Nearest(ctx, device, both, training, progress)
	if err != nil {
		return nil, err
	}
	for i := range n {
		found[i] = nearer(found[i], found[n+i])
	}
	return found[:n], nil
}

// nearer merges the results of two searches. An image is never its own runner-up.
func nearer(a, b Neighbour) Neighbour {
	if b.Distance < a.Distance {
		a, b = b, a
	}
	if b.Index == a.Index || b.Distance == a.Distance {
		a.Next = min(a.Next, b.Next)
	} else {
		a.Next = min(a.Next, b.Distance)
	}
	return a
}
