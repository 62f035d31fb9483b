package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/conformance"
	"github.com/mote/mote/kernels/cpu"
)

var errNoCUDA = errors.New("this build of mote has no CUDA support")

// open returns the device that the flags ask for.
func (g *globals) open() (kernels.Device, error) {
	if g.Device == "cuda" {
		return nil, fmt.Errorf("cannot use --device cuda: %w: use --device cpu", errNoCUDA)
	}
	device, err := cpu.New(cpu.Options{Threads: g.Threads})
	if err != nil {
		return nil, asUsage(err)
	}
	return device, nil
}

type devicesCommand struct {
	Check bool `help:"Run every kernel's conformance cases on each device."`
}

func (devicesCommand) Help() string {
	return "The first device listed is the one that commands use.\n\nExample:\n\n\tmote devices --check"
}

type deviceStatus struct {
	Name     string   `json:"name"`
	Missing  string   `json:"unavailable,omitempty"`
	Passed   int      `json:"passed,omitempty"`
	Failures []string `json:"failures,omitempty"`
}

func (s deviceStatus) String() string {
	switch {
	case s.Missing != "":
		return fmt.Sprintf("%s: unavailable: %s", s.Name, s.Missing)
	case s.Passed+len(s.Failures) > 0:
		return strings.Join(append([]string{fmt.Sprintf("%s: %d passed, %d failed", s.Name, s.Passed, len(s.Failures))}, s.Failures...), "\n  ")
	}
	return s.Name
}

func (c *devicesCommand) Run(ctx context.Context, g *globals) error {
	if g.Device == "cuda" {
		_, err := g.open()
		return err
	}
	var statuses []deviceStatus
	for _, set := range cpu.InstructionSets() {
		device, err := cpu.New(cpu.Options{Threads: g.Threads, Instructions: set})
		if err != nil {
			return asUsage(err)
		}
		statuses = append(statuses, c.examine(ctx, device))
		if err := errors.Join(device.Close(), ctx.Err()); err != nil {
			return err
		}
	}
	statuses = append(statuses, deviceStatus{Name: "cuda", Missing: errNoCUDA.Error()})
	var lines []string
	var failed error
	for _, s := range statuses {
		if lines = append(lines, s.String()); len(s.Failures) > 0 {
			failed = fmt.Errorf("%s computes wrong results: please report this", s.Name)
		}
	}
	return errors.Join(g.report(map[string]any{"devices": statuses}, strings.Join(lines, "\n")), failed)
}

func (c *devicesCommand) examine(ctx context.Context, device kernels.Device) deviceStatus {
	status := deviceStatus{Name: device.String()}
	for _, test := range conformance.Table() {
		if !c.Check || ctx.Err() != nil {
			break
		}
		if err := test.Check(device); err != nil {
			status.Failures = append(status.Failures, fmt.Sprintf("%v: %v", test, err))
		} else {
			status.Passed++
		}
	}
	return status
}
