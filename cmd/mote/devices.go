package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/cuda"
	"github.com/mote/mote/ranks"
)

// A job below this much work for each thread takes the CPU about two seconds, which a
// GPU would spend starting. Work counts parameters × pixels for each pass of an image.
const gpuGainsFrom = 2e12

// open returns the device that the flags ask for, for a job of about that much work.
// All ranks get devices of one kind.
func (g *globals) open(work float64) (kernels.Device, error) {
	host, err := cpu.New(cpu.Options{Threads: g.Threads})
	if err != nil {
		return nil, advice.Usage(err)
	}
	var gpu kernels.Device
	switch g.Device {
	case "cuda":
		if gpu, err = g.openGPU(); err != nil {
			err = fmt.Errorf("cannot use --device cuda: %w", err)
		}
	case "auto":
		gpu, err = g.suitedGPU(work)
	}
	if gpu == nil && err == nil {
		g.noteBinding()
		return host, nil
	}
	return gpu, cmp.Or(err, host.Close())
}

// device is open for a library's call. It opens one device, which is closed when the command ends.
func (g *globals) device(work float64) (kernels.Device, error) {
	if g.opened == nil {
		device, err := g.open(work)
		if err != nil {
			return nil, err
		}
		g.opened = device
	}
	return g.opened, nil
}

// noteSlowdown tells why a command's lane programs will be slow, if they will.
func (g *globals) noteSlowdown(command string) {
	runsNone := []string{"train", "sample", "eval", "completion", "complete"}
	if g.Device == "cuda" || slices.Contains(runsNone, command) {
		return
	}
	if err := cpu.Slowdown(); err != nil {
		g.note("Warning: %v, so mote interprets its programs, which is many times slower", err)
	}
}

func (g *globals) openGPU() (kernels.Device, error) {
	return cuda.New(cuda.Options{Float32: g.Float32, BF16: g.BF16, Card: g.machine.Own})
}

// suitedGPU returns a GPU if the job gains and every rank has one. Otherwise it says why not, and returns nil.
func (g *globals) suitedGPU(work float64) (gpu kernels.Device, err error) {
	if !cuda.Built {
		return gpu, nil
	}
	gains, err := g.ranks.Any(work >= gpuGainsFrom*float64(g.ranks.Size()*cmp.Or(g.Threads, runtime.GOMAXPROCS(0))))
	if err != nil {
		return nil, err
	}
	var lack string
	if !gains {
		lack = "the job is too small to gain from a GPU"
	} else if gpu, err = g.openGPU(); err != nil {
		lack = err.Error()
		if !g.leads() {
			lack = fmt.Sprintf("rank %d on %s has no GPU: %v", g.ranks.Rank(), g.machine.Seats[0].Host, err)
		}
	}
	lacks, err := ranks.Collect(g.ranks, lack)
	lack = cmp.Or(lacks...)
	if lack != "" {
		g.note("Using the CPU: %s", lack)
	}
	if gpu != nil && (lack != "" || err != nil) {
		return nil, cmp.Or(err, gpu.Close())
	}
	return gpu, err
}

type devicesCommand struct {
	Check bool `help:"Run every kernel's conformance cases on each device."`
}

func (devicesCommand) Help() string {
	return "Commands use the first that is available.\n\nExample:\n\n\tmote devices --check"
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
	var statuses []deviceStatus
	if g.Device != "cpu" {
		device, err := g.openGPU()
		switch {
		case err == nil:
			statuses = append(statuses, c.examine(ctx, device))
		case g.Device == "cuda":
			return fmt.Errorf("cannot use --device cuda: %w", err)
		default:
			statuses = append(statuses, deviceStatus{Name: "cuda", Missing: err.Error()})
		}
	}
	for _, set := range cpu.InstructionSets() {
		if g.Device == "cuda" {
			break
		}
		device, err := cpu.New(cpu.Options{Threads: g.Threads, Instructions: set})
		if err != nil {
			return advice.Usage(err)
		}
		statuses = append(statuses, c.examine(ctx, device))
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	var lines []string
	var failed error
	for _, s := range statuses {
		lines = append(lines, s.String())
		if len(s.Failures) > 0 {
			failed = fmt.Errorf("%s computes wrong results: please report this", s.Name)
		}
	}
	return errors.Join(g.report(map[string]any{"devices": statuses}, strings.Join(lines, "\n")), failed)
}

// examine also closes the device.
func (c *devicesCommand) examine(ctx context.Context, device kernels.Device) deviceStatus {
	status := deviceStatus{Name: device.String()}
	for _, test := range conformance.All() {
		if !c.Check || ctx.Err() != nil {
			break
		}
		if err := test.Check(device); err != nil {
			status.Failures = append(status.Failures, fmt.Sprintf("%v: %v", test, err))
		} else {
			status.Passed++
		}
	}
	if err := device.Close(); err != nil {
		status.Failures = append(status.Failures, err.Error())
	}
	return status
}
