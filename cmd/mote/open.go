package main

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"

	"github.com/mote/mote/advice"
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
