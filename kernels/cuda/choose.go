package cuda

import (
	"errors"
	"math"

	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/lanes"
)

// Choice is a job that could run on a GPU or on a CPU.
type Choice struct {
	Work kernels.Work
	// CPU runs any lane program that the card gets wrong, after Notify, if it is set, has been told why.
	CPU    lanes.Runner
	Notify func(reason error)
}

// chosen is what a [Choice] needs of a device.
type chosen interface {
	float64Rate() float64
	verifyNetworks() error
	fallBackTo(Choice)
}

// Open is [New] for a job that should end clearly sooner on the GPU. Otherwise the error says why the CPU is the better choice.
// A small job is refused before the driver starts.
func (c Choice) Open(options Options) (kernels.Device, error) {
	if c.CPU == nil {
		return nil, errors.New("a choice of device needs a CPU")
	}
	threads := max(c.CPU.Capacity().Threads, 1)
	if !gains(c.Work, threads, math.Inf(1)) {
		return nil, errNoGain
	}
	device, err := New(options)
	if err != nil {
		return nil, err
	}
	card := device.(chosen)
	card.fallBackTo(c)
	switch {
	case !gains(c.Work, threads, card.float64Rate()):
		err = errors.New("the job would take about as long on this GPU, or longer")
	case c.Work.Lanes == 0:
		err = card.verifyNetworks()
	}
	if err != nil {
		_ = device.Close() // The first error is the reason.
		return nil, err
	}
	return device, nil
}
