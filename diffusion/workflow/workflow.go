// Package workflow does each of mote's diffusion commands in one call, from files to files: [Train], [Sample]
// and [Evaluate]. For images and models in memory, use the packages diffusion and evaluate.
//
// An option that is a pointer takes its default if it is nil, so that a zero can be told from no choice.
package workflow

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/ranks"
)

// Host is what a call needs from the program that makes it.
type Host struct {
	// Device returns the device for a job of about that many multiplications. The caller closes it.
	Device func(work float64) (kernels.Device, error)
	// Notify, if set, is told of each choice that is made and each trouble, as it arises.
	Notify func(advice.Warning)
	// Progress, if set, is told how each long stage goes.
	Progress func(Progress)
	// Ranks, if set, share training or sampling, and only rank 0 writes files.
	// LocalRank is this one's place among those of its machine.
	Ranks     *ranks.Group
	LocalRank int
}

// Progress is how far a stage has come. Each stage begins with a Count of 0.
type Progress struct {
	Fraction float64 // of the stage that is done; a resumed run begins above 0
	Count    float64 // of the units that this call has done
	Units    string
	Status   string
}

// option names a field of a call's options in a message.
type option = advice.Option

func (h Host) leads() bool { return h.Ranks.Rank() == 0 }

func (h Host) open(work float64) (kernels.Device, error) {
	if h.Device == nil {
		return nil, errors.New("the host has no Device")
	}
	return h.Device(work)
}

func (h Host) notify(w advice.Warning) {
	if h.Notify != nil {
		h.Notify(w)
	}
}

func (h Host) note(format string, args ...any) { h.notify(advice.Warnf(advice.Note, format, args...)) }

func (h Host) show(p Progress) {
	if h.Progress != nil {
		h.Progress(p)
	}
}

// stage returns a function that shows progress, in units that each stand for so many of those that it is told of.
func (h Host) stage(units string, each int) func(done, total int) {
	h.show(Progress{Units: units})
	return func(done, total int) {
		if done > 0 {
			h.show(Progress{Fraction: float64(done) / float64(total), Count: float64(done) / float64(each), Units: units})
		}
	}
}

// describe names the devices of the job.
func (h Host) describe(device kernels.Device) string {
	if h.Ranks.Size() == 1 {
		return device.String()
	}
	return fmt.Sprintf("%d ranks of %v", h.Ranks.Size(), device)
}

func valueOr[T any](given *T, fallback T) T {
	if given == nil {
		return fallback
	}
	return *given
}

// positive refuses an option that was given and is NaN or not above zero.
func positive[T ~int | ~int64 | ~float64](name option, given *T) error {
	if given != nil && cmp.Compare(*given, 0) <= 0 {
		return advice.Usagef("%v must be positive, not %v", name, *given)
	}
	return nil
}
