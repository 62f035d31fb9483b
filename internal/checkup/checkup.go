// Package checkup is `mote devices --check`: every family of work on a device, beside answers that are known to be right.
package checkup

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels"
)

// Case is one comparison.
type Case struct {
	Name  string
	Check func(context.Context, kernels.Device) error
}

// Family is the cases of one line of a report.
type Family struct {
	Name  string
	Cases []Case
}

// Suite is some families, and how to open a device for them. A device serves one goroutine, so each core opens its own.
type Suite struct {
	Open     func() (kernels.Device, error)
	Families []Family
}

// Outcome is how a family fared. Cases are skipped only when the context ends.
type Outcome struct {
	Family   string   `json:"family"`
	Passed   int      `json:"passed"`
	Skipped  int      `json:"skipped,omitempty"`
	Failures []string `json:"failures,omitempty"`
}

// String gives the counts, and the first few failures.
func (o Outcome) String() string {
	const mostFailures = 3 // One fault can fail every case after it.
	line := fmt.Sprintf("%s: %d passed, %d failed", o.Family, o.Passed, len(o.Failures))
	if o.Skipped > 0 {
		line += fmt.Sprintf(", %d not run", o.Skipped)
	}
	return strings.Join(append([]string{line}, o.Failures[:min(len(o.Failures), mostFailures)]...), "\n  ")
}

// Run checks the cases of all the suites on all cores, and returns an outcome for each family. Families of one name are joined.
func Run(ctx context.Context, suites ...Suite) []Outcome {
	var outcomes []Outcome
	var trials []trial
	for _, suite := range suites {
		devices := &pool{open: suite.Open}
		for _, family := range suite.Families {
			at := slices.IndexFunc(outcomes, func(o Outcome) bool { return o.Family == family.Name })
			if at < 0 {
				at = len(outcomes)
				outcomes = append(outcomes, Outcome{Family: family.Name})
			}
			for _, c := range family.Cases {
				trials = append(trials, trial{Case: c, devices: devices, outcome: at})
			}
		}
	}
	parallel.Each(len(trials), func(i int) { trials[i].run(ctx) })
	for _, t := range slices.Backward(trials) {
		if err := t.devices.close(); err != nil {
			outcomes[t.outcome].Failures = append(outcomes[t.outcome].Failures, err.Error())
		}
	}
	for _, t := range trials {
		switch o := &outcomes[t.outcome]; {
		case !t.ended:
			o.Skipped++
		case t.err != nil:
			o.Failures = append(o.Failures, fmt.Sprintf("%s: %v", t.Name, t.err))
		default:
			o.Passed++
		}
	}
	return outcomes
}

// trial is a case, and what came of it.
type trial struct {
	Case
	devices *pool
	outcome int
	ended   bool
	err     error
}

func (t *trial) run(ctx context.Context) {
	if ctx.Err() != nil {
		return
	}
	t.err = t.devices.lend(func(device kernels.Device) error { return t.Check(ctx, device) })
	t.ended = t.err == nil || ctx.Err() == nil
}

// pool is the devices of a suite that no core is using.
type pool struct {
	open  func() (kernels.Device, error)
	mutex sync.Mutex
	idle  []kernels.Device
}

func (p *pool) lend(use func(kernels.Device) error) error {
	device, err := p.take()
	if err != nil {
		return err
	}
	err = use(device)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.idle = append(p.idle, device)
	return err
}

func (p *pool) take() (kernels.Device, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if len(p.idle) == 0 {
		return p.open()
	}
	device := p.idle[0]
	p.idle = p.idle[1:]
	return device, nil
}

// close returns the first error.
func (p *pool) close() (first error) {
	for _, device := range p.idle {
		if err := device.Close(); first == nil {
			first = err
		}
	}
	p.idle = nil
	return first
}
