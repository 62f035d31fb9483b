package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/checkup"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/cuda"
)

type devicesCommand struct {
	Check bool `help:"Check the answers of each device: networks in each precision, filters, samplers, draws and integrals."`
}

func (devicesCommand) Help() string {
	return "Commands use the first that is available.\n\nExample:\n\n\tmote devices --check"
}

type deviceStatus struct {
	Name     string            `json:"name"`
	Missing  string            `json:"unavailable,omitempty"`
	Details  string            `json:"details,omitempty"`
	Passed   int               `json:"passed,omitempty"`
	Failures []string          `json:"failures,omitempty"`
	Families []checkup.Outcome `json:"families,omitempty"`
}

func (s *deviceStatus) check(ctx context.Context, suites ...checkup.Suite) {
	s.Families = checkup.Run(ctx, suites...)
	for _, o := range s.Families {
		s.Passed += o.Passed
		s.Failures = append(s.Failures, o.Failures...)
	}
}

func (s deviceStatus) String() string {
	switch {
	case s.Missing != "":
		return fmt.Sprintf("%s: unavailable: %s", s.Name, s.Missing)
	case s.Families == nil:
		return s.Name
	}
	text := fmt.Sprintf("%s: %d passed, %d failed", s.Name, s.Passed, len(s.Failures))
	if s.Details != "" {
		text += "\n" + s.Details
	}
	for _, o := range s.Families {
		if s.Details != "" || o.Skipped+len(o.Failures) > 0 {
			text += fmt.Sprint("\n", o)
		}
	}
	return strings.ReplaceAll(text, "\n", "\n  ")
}

// Run prints what it has found even if it is interrupted.
func (c *devicesCommand) Run(ctx context.Context, g *globals) error {
	var statuses []deviceStatus
	if g.Device != "cpu" {
		status, err := c.examineGPU(ctx, g)
		if err != nil && g.Device == "cuda" {
			return noCUDA(err)
		}
		if err != nil {
			status = deviceStatus{Name: "cuda", Missing: err.Error()}
		}
		statuses = append(statuses, status)
	}
	for _, set := range cpu.InstructionSets() {
		if g.Device == "cuda" {
			break
		}
		status, err := c.examineCPU(ctx, cpu.Options{Threads: g.Threads, Instructions: set, BF16: g.BF16})
		if err != nil {
			return advice.Usage(err)
		}
		statuses = append(statuses, status)
	}
	var lines []string
	failed := ctx.Err()
	for _, s := range statuses {
		lines = append(lines, s.String())
		if len(s.Failures) > 0 {
			failed = fmt.Errorf("%s computes wrong results: please send in this report", s.Name)
		}
	}
	if c.Check {
		lines = append(lines, version())
	}
	return errors.Join(g.report(map[string]any{"devices": statuses, "version": version()}, strings.Join(lines, "\n")), failed)
}

func (c *devicesCommand) examineCPU(ctx context.Context, options cpu.Options) (deviceStatus, error) {
	device, err := cpu.New(options)
	if err != nil {
		return deviceStatus{}, err
	}
	status := deviceStatus{Name: device.String()}
	if c.Check {
		status.check(ctx, checkup.CPU(options, device.Traits().Precision))
	}
	return status, device.Close()
}

func (c *devicesCommand) examineGPU(ctx context.Context, g *globals) (deviceStatus, error) {
	device, err := cuda.New(g.gpuOptions())
	if err != nil {
		return deviceStatus{}, err
	}
	status := deviceStatus{Name: device.String(), Details: cuda.Describe(device).Details}
	if c.Check {
		open := func(p kernels.Precision) (kernels.Device, error) {
			return cuda.New(cuda.Options{Float32: p == kernels.Float32, BF16: p == kernels.BF16, Card: g.machine.Own, Unchecked: true})
		}
		status.check(ctx, checkup.GPU(open, cuda.Describe(device).Precisions)...)
	}
	if err := device.Close(); err != nil {
		status.Failures = append(status.Failures, err.Error())
	}
	return status, nil
}
