package datasets

import (
	"context"
	_ "embed"
)

//go:embed digits/images-idx3-ubyte.gz
var digitsFile []byte

// Digits returns a fresh copy of 10,000 MNIST training digits, 28×28 and grey.
// Image i shows the digit i mod 10.
//
// MNIST is by Yann LeCun, Corinna Cortes and Christopher J. C. Burges, under
// CC BY-SA 3.0; see digits/README.md.
func Digits() *Images {
	im, err := decodeBytes(context.Background(), digitsFile, decodeImages)
	if err != nil {
		panic("datasets: the embedded digits are corrupt: " + err.Error())
	}
	im.Classes, im.Labels = 10, make([]int, im.Count)
	for i := range im.Labels {
		im.Labels[i] = i % im.Classes
	}
	return im
}
