//go:build unix && !gpu

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// stop starts mote in dir, signals it once it is ready, and wants it to end with one line.
func stop(t *testing.T, dir string, signal os.Signal, ready func(), args ...string) {
	t.Helper()
	cmd, stderr := exec.CommandContext(t.Context(), "mote", args...), new(strings.Builder)
	cmd.Dir, cmd.Stderr = dir, stderr
	check(t, cmd.Start())
	ready()
	check(t, cmd.Process.Signal(signal))
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 1 || stderr.String() != "mote: interrupted\n" {
		t.Errorf("%v: got %v: %s", args, err, stderr)
	}
}

// awaitPartial waits until a hidden file that matches has some content.
func awaitPartial(t *testing.T, pattern string) {
	for range 60_000 {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil && info.Size() > 0 {
				return
			}
		}
		time.Sleep(time.Millisecond)
	}
	t.Fatalf("%s never appeared", pattern)
}

func TestASignalDuringAWriteKeepsTheOldFile(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		signal os.Signal
		out    string
	}{{os.Interrupt, "kept.csv"}, {syscall.SIGTERM, "new/folder/draws.tsv"}} {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, "kept.csv"), []byte("old"), 0o666))
		partial := filepath.Join(dir, filepath.Dir(c.out), ".mote-partial-*")
		stop(t, dir, c.signal, func() { awaitPartial(t, partial) }, "draw", "uniform(0, 1)", "--n", "8e6", "--threads", "1", "--out", c.out)
		entries, _ := os.ReadDir(dir)
		if kept, _ := os.ReadFile(filepath.Join(dir, "kept.csv")); string(kept) != "old" || len(entries) != 1 {
			t.Errorf("%v left %v, and %d bytes in the old file", c.signal, entries, len(kept))
		}
	}
}

func TestACommandThatIsStuckHearsASignal(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"markov", "stationary", "--model", "stuck.json"}, {"train", "--model", "stuck.json"}} {
		t.Run(args[0], func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			pipe := filepath.Join(dir, "stuck.json")
			check(t, unix.Mkfifo(pipe, 0o666))
			stop(t, dir, syscall.SIGTERM, func() {
				writer, err := os.OpenFile(pipe, os.O_WRONLY, 0) // which waits for mote to open it
				check(t, err)
				t.Cleanup(func() { _ = writer.Close() })
			}, args...)
		})
	}
}
