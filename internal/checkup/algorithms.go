package checkup

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/lanes"
)

// Algorithms returns a short run of every filter and sampler.
func Algorithms() []Family {
	return []Family{
		kalmanFamily(), forecastFamily(), trackingFamily(), mcmcFamily(), hmmFamily(), regimeFamily(), particleFamily(), drawFamily(), integralFamily(),
	}
}

// computation returns all the numbers of its result.
type computation func(context.Context, lanes.Runner) ([]float64, error)

// sameBits checks that a device gives the bits that the CPU gives for the same programs.
func sameBits(name string, compute computation) Case {
	return besideCPU(name, func(ctx context.Context, device, host kernels.Device) error {
		got, err := compute(ctx, device)
		if err != nil {
			return err
		}
		want, err := compute(ctx, likeDevice{host, device.Capacity()})
		if err != nil {
			return fmt.Errorf("on the CPU: %w", err)
		}
		if len(want) == 0 || slices.ContainsFunc(want, math.IsNaN) {
			return errors.New("the CPU's result is empty, or holds a NaN")
		}
		return conformance.SameBits(got, want)
	})
}

// likeDevice claims another device's capacity, from which algorithms choose their layout, and so the order of their sums.
type likeDevice struct {
	lanes.Runner
	capacity lanes.Capacity
}

func (l likeDevice) Capacity() lanes.Capacity { return l.capacity }
