package cuda

import "github.com/mote/mote/kernels"

// Card is what a GPU is and can do.
type Card struct {
	// Details names the card, its driver and its compiler, which together decide the results.
	Details string
	// Precisions are those of its matrix products, from float32 down.
	Precisions []kernels.Precision
}

// Describe returns the card of a device from [New], and the zero Card for any other.
func Describe(device kernels.Device) Card {
	if d, ok := device.(interface{ describe() Card }); ok {
		return d.describe()
	}
	return Card{}
}
