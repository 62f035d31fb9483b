package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/mote/mote/internal/atomicfile"
)

// A command has this long to end by itself after a signal, which is too short to feel like a wait.
// Training has longer, since a run that has not begun removes its folder only once its network is built.
const grace, graceOfTraining = 250 * time.Millisecond, 3 * time.Second

// stopSignals lists those that ask mote to stop.
func stopSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}

// supervise runs a command, and returns soon after ctx ends, even if the command never looks at it.
// Old outputs then stay as they were, and unfinished ones are removed. Only training may still
// write: it takes as long as it needs to save, unless another signal comes.
func (g *globals) supervise(ctx context.Context, trains bool, run func() error) error {
	done := make(chan error, 1)
	go func() { done <- run() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	if trains {
		return g.awaitSave(done)
	}
	atomicfile.Abandon()
	select {
	case err := <-done:
		if err == nil {
			return nil
		}
	case <-time.After(grace):
	}
	return ctx.Err()
}

func (g *globals) awaitSave(done <-chan error) error {
	again := make(chan os.Signal, 1)
	// timeout(1) and its like send each signal twice, to the process and to its group.
	time.AfterFunc(grace, func() { signal.Notify(again, stopSignals()...) })
	for deadline, waiting := time.After(graceOfTraining), true; waiting; {
		select {
		case err := <-done:
			return err
		case <-deadline:
			waiting = g.hasWorkToSave.Load()
		case <-again:
			waiting = false
		}
	}
	atomicfile.Abandon()
	return context.Canceled
}
