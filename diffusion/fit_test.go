package diffusion

import (
	"testing"

	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
)

// filling is a device whose programs each take all the memory that is left.
type filling struct{ cramped }

func (f *filling) Compile(calls []kernels.Call) (kernels.Program, error) {
	f.words = 0
	return f.Device.Compile(calls)
}

func TestSpareMemoryIsWhatAProgramLeaves(t *testing.T) {
	device := &sparing{Device: &filling{cramped{open(t, cpu.Options{}), 1000}}}
	defer must(device.Alloc(600)).Close()
	if _, err := device.Compile(nil); !tooLarge(err) {
		t.Errorf("got the error %v", err)
	}
}

func TestASuggestedBatchLeavesRoomForPackedWeights(t *testing.T) {
	const weights, image = 3000, 100
	full := &kernels.OutOfMemoryError{Need: weights + 64*image, Have: 2*weights + 11*image}
	wantError(t, explainSize(full, "sample", 64, weights), "a batch of 8 would fit")
}
