// Package session is what the calls that do a whole command need from the program that makes them.
//
// Those calls are in diffusion/workflow, ssm/analysis, sampling/posterior, sampling/integral and sampling/draw, and all work alike:
//
//   - A job is a struct with a [Session] and the command's options, the seed among them. Its verbs are methods that take a context.
//   - The job asks the session for a device once it knows its size.
//   - Notes, and troubles with the inputs, go to the session as they arise. Doubts about the answer are the result's Warnings.
//   - A mistake in the options is an [advice.UsageError].
package session

import (
	"errors"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/kernels"
)

// Session is where a job computes, and whom it tells. Only Device is needed.
type Session struct {
	// Device returns the device for a job of about that size.
	// The device stays the caller's, and must be open for a result's Plot too.
	Device   func(work kernels.Work) (kernels.Device, error)
	Notify   func(advice.Warning)
	Progress func(Progress)
}

// Progress is how far a long stage has come. Each stage begins with a Count of 0.
type Progress struct {
	Fraction float64 // of the stage that is done; a resumed run begins above 0
	Count    float64 // of the units that this call has done
	Units    string
	Status   string // may be empty
}

// On returns a silent session that always computes on one device.
func On(device kernels.Device) Session {
	return Session{Device: func(kernels.Work) (kernels.Device, error) { return device, nil }}
}

// Open returns the device for that much work.
func (s Session) Open(work kernels.Work) (kernels.Device, error) {
	if s.Device == nil {
		return nil, errors.New("the job has no device: set its Session to session.On(device)")
	}
	return s.Device(work)
}

// Warn passes on some warnings.
func (s Session) Warn(warnings ...advice.Warning) {
	if s.Notify == nil {
		return
	}
	for _, warning := range warnings {
		s.Notify(warning)
	}
}

// Note passes on a remark, which is worded as by [advice.Errorf].
func (s Session) Note(format string, args ...any) { s.Warn(advice.Warnf(advice.Note, format, args...)) }

// Report passes on progress.
func (s Session) Report(p Progress) {
	if s.Progress != nil {
		s.Progress(p)
	}
}

// Advance reports that done of a stage's total units are done.
func (s Session) Advance(done, total int, units, status string) {
	if done > 0 { // A Count of 0 would begin the stage again.
		s.Report(Progress{Fraction: float64(done) / float64(total), Count: float64(done), Units: units, Status: status})
	}
}

// Stage begins a stage, and returns a callback for an engine's progress. A unit stands for each of what the engine counts.
func (s Session) Stage(units string, each int) func(done, total int) {
	s.Report(Progress{Units: units})
	return func(done, total int) {
		if done > 0 {
			s.Report(Progress{Fraction: float64(done) / float64(total), Count: float64(done) / float64(each), Units: units})
		}
	}
}
