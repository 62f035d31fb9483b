//go:build gpu

package cuda

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/cuda/internal/source"
	"github.com/mote/mote/kernels/lanes"
)

// A card, its driver and its compiler are not trusted until they have agreed with the CPU: once on a sample of network kernels,
// and once on the start of each lane program. The verdicts are cached with the kernels.

// verifier is what a device knows of itself.
type verifier struct {
	options  Options
	verdicts map[string]error // by a lane kernel's source, or by networksKey
	fallback Choice
}

const networksKey = "networks"

func (v *verifier) fallBackTo(c Choice) { v.fallback = c }

// verdict returns a [conformance.Mismatch] if compare finds one, or once did. Other errors are not cached.
func (d *device) verdict(what string, compare func() error, key ...any) error {
	text, err := cached(func() ([]byte, error) {
		err := compare()
		if isMismatch(err) {
			return []byte(err.Error()), nil
		}
		return nil, err
	}, d.describe().Details, key)
	if err != nil || len(text) == 0 {
		return err
	}
	return conformance.Mismatchf("the %s disagrees with the CPU on %s (%s): please send in the report of `mote devices --check`", d.name, what, text)
}

func isMismatch(err error) bool {
	_, is := errors.AsType[conformance.Mismatch](err)
	return is
}

func (d *device) verifyNetworks() error {
	if err, known := d.verdicts[networksKey]; known || d.options.Unchecked {
		return err
	}
	sample := conformance.Sample(d.target.Precision)
	err := d.verdict("a sample of network kernels", func() error {
		return parallel.Try(len(sample), func(i int) error { return checkOnTwin(d.options, sample[i]) })
	}, d.target.Precision, source.Headers())
	if err == nil || isMismatch(err) {
		d.verdicts[networksKey] = err
	}
	return err
}

// checkOnTwin gives a case a device of its own, so that the cases compile side by side.
func checkOnTwin(options Options, c conformance.Case) error {
	host, err := cpu.New(cpu.Options{Threads: 1})
	if err != nil {
		return err
	}
	options.Unchecked = true
	twin, err := New(options)
	if err != nil {
		return err
	}
	twin.(*device).target.Processors = 1 // A small case then takes the large tiles of real networks.
	if err = c.CheckBeside(twin, host); err != nil {
		err = fmt.Errorf("%v: %w", c, err)
	}
	return errors.Join(err, twin.Close(), host.Close())
}

// runVerified runs a job whose kernels are loaded, on the card unless it is known to get one of them wrong.
func (r *laneRun) runVerified(ctx context.Context, launches []source.Launch) error {
	err := r.verifyLanes(ctx, launches)
	switch {
	case err == nil:
		return r.runAll(ctx)
	case isMismatch(err) && r.fallback.CPU != nil:
		return r.runOnCPU(ctx)
	}
	return err
}

func (r *laneRun) verifyLanes(ctx context.Context, launches []source.Launch) error {
	var sources []string
	all := true
	for _, l := range launches {
		err, known := r.verdicts[l.Source]
		if err != nil {
			return err
		}
		sources, all = append(sources, l.Source), all && known
	}
	if all || r.options.Unchecked || slices.Max(r.Lengths) == 0 {
		return nil
	}
	err := r.verdict("a lane program", func() error { return r.checkStart(ctx) }, sources)
	if err != nil && !isMismatch(err) {
		return err
	}
	for _, text := range sources {
		r.verdicts[text] = err
	}
	if err != nil && r.fallback.Notify != nil {
		r.fallback.Notify(err)
	}
	return err
}

// checkStart keeps the job's own kernels, though fewer lanes might be given others.
func (r *laneRun) checkStart(ctx context.Context) error {
	host, err := cpu.New(cpu.Options{})
	if err != nil {
		return err
	}
	err = conformance.CheckStart(ctx, r.Job, host, func(start lanes.Job) error {
		trial := *r
		trial.Job, trial.kept = start, make([]*held, len(r.kept))
		return trial.runAll(ctx)
	})
	return errors.Join(err, host.Close())
}

// runOnCPU keeps the card's copies of the streams up to date.
func (r *laneRun) runOnCPU(ctx context.Context) error {
	for _, s := range r.Streams {
		if err := lanes.Fetch(r.device, s.Values); err != nil {
			return err
		}
	}
	if err := r.fallback.CPU.RunLanes(ctx, r.Job); err != nil {
		return err
	}
	for _, s := range r.Streams {
		if err := lanes.Send(r.device, s.Values); err != nil {
			return err
		}
	}
	return nil
}
