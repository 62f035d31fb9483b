package datasets

import (
	"context"
	_ "embed"

	"github.com/mote/mote/datasets/internal/input"
	"github.com/mote/mote/datasets/internal/ndarray"
)

//go:embed digits/images-idx3-ubyte.gz
var digitsFile []byte

// Digits returns a fresh copy of 10,000 MNIST training digits, 28×28 and grey.
// Image i shows the digit i mod 10.
//
// MNIST is by Yann LeCun, Corinna Cortes and Christopher J. C. Burges, under
// CC BY-SA 3.0; see digits/README.md.
func Digits() *Images {
	a, err := input.Decode(context.Background(), digitsFile, func(in *input.File) (*ndarray.Array, error) {
		return ndarray.Read(in, func(ndarray.Header) error { return nil })
	})
	if err != nil {
		panic("datasets: the embedded digits are corrupt: " + err.Error())
	}
	im := &Images{Count: a.Shape[0], Height: a.Shape[1], Width: a.Shape[2], Channels: 1, Pixels: a.Data, Classes: 10}
	im.Labels = make([]int, im.Count)
	for i := range im.Labels {
		im.Labels[i] = i % im.Classes
	}
	return im
}
