package main

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/recent"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/cuda"
	"github.com/mote/mote/ranks"
	"github.com/mote/mote/session"
)

// open returns the device that the flags ask for, for a job of about that much work.
// All ranks get devices of one kind.
func (g *globals) open(work kernels.Work) (kernels.Device, error) {
	host, err := g.host()
	if err != nil {
		return nil, advice.Usage(err)
	}
	var gpu kernels.Device
	switch g.Device {
	case "cuda":
		if gpu, err = cuda.New(g.gpuOptions()); err != nil {
			err = noCUDA(err)
		}
	case "auto":
		gpu, err = g.suitedGPU(work, host)
	}
	if gpu == nil && err == nil {
		g.noteBinding()
		return host, nil
	}
	return gpu, err // The CPU holds nothing to close, and a GPU may still fall back on it.
}

// host returns the CPU. A worker's calls share one, so that they can share the engines that are on it.
func (g *globals) host() (*cpu.Device, error) {
	o := cpu.Options{Threads: g.Threads, BF16: g.BF16}
	return recent.Get(session.Session{}, func(session.Session) (*cpu.Device, error) { return cpu.New(o) }, o, runtime.GOMAXPROCS(0))
}

func noCUDA(cause error) error {
	return advice.Errorf("cannot use %v: %w", advice.Option("Device").To("cuda"), cause)
}

// device is open for a library's call. It opens one device, which is closed when the command ends.
func (g *globals) device(work kernels.Work) (kernels.Device, error) {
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
		g.notify(advice.Warnf("slow", "%v, so mote interprets its programs, which is many times slower", err))
	}
}

func (g *globals) gpuOptions() cuda.Options {
	return cuda.Options{Float32: g.Float32, BF16: g.BF16, Card: g.machine.Own}
}

// suitedGPU returns a GPU if the job gains and every rank has one. Otherwise it says why not, and returns nil.
func (g *globals) suitedGPU(work kernels.Work, host kernels.Device) (gpu kernels.Device, err error) {
	if !cuda.Built {
		return gpu, nil
	}
	work.Seconds /= float64(g.ranks.Size())
	choice := cuda.Choice{Work: work, CPU: host, Notify: func(reason error) { g.note("Using the CPU: %v", reason) }}
	var lack string
	if gpu, err = choice.Open(g.gpuOptions()); err != nil {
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
