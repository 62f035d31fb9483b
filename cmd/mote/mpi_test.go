//go:build mpi

package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestRanks(t *testing.T) {
	t.Parallel()
	testscript.Run(t, scriptsIn("testdata/mpi"))
}

// job is a run of mote train under mpirun.
type job struct {
	*exec.Cmd
	pids   string // each rank writes its process id here, in a file of its number
	stderr bytes.Buffer
}

func startJob(t *testing.T, ranks int, command *exec.Cmd) *job {
	j := &job{pids: t.TempDir()}
	launch := []string{"-q", "-n", strconv.Itoa(ranks), "sh", "-c", `echo $$ >"$0/$OMPI_COMM_WORLD_RANK"; exec "$@"`, j.pids}
	j.Cmd = exec.CommandContext(t.Context(), "mpirun", append(launch, command.Args...)...)
	j.Env, j.Stderr = append(os.Environ(), mpiSettings...), &j.stderr
	check(t, j.Start())
	return j
}

func (j *job) signal(t *testing.T, rank int, signal syscall.Signal) {
	text, err := os.ReadFile(filepath.Join(j.pids, strconv.Itoa(rank)))
	check(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	check(t, err)
	check(t, syscall.Kill(pid, signal))
}

func TestRanksSurviveAKillAndResume(t *testing.T) {
	t.Parallel()
	whole, broken := t.TempDir(), t.TempDir()
	check(t, training(t, whole, "--steps", "200").Run())

	// Saving at every step keeps a job from its end. Each is stopped once it has saved again.
	for _, stop := range []struct {
		ranks, rank int
		signal      syscall.Signal
	}{{2, 1, syscall.SIGKILL}, {3, 0, syscall.SIGKILL}, {2, 1, syscall.SIGTERM}} {
		preview := filepath.Join(broken, "samples.png")
		check(t, os.RemoveAll(preview))
		j := startJob(t, stop.ranks, training(t, broken, "--steps", "200", "--resume", "--save-every", "1ns"))
		waitFor(t, preview)
		j.signal(t, stop.rank, stop.signal)
		if err := j.Wait(); err == nil || stop.signal == syscall.SIGTERM && strings.Count(j.stderr.String(), "is saved: go on with") != 1 {
			t.Fatalf("%+v gives %v: %s", stop, err, &j.stderr)
		}
	}
	j := startJob(t, 2, training(t, broken, "--resume"))
	if err := j.Wait(); err != nil || !strings.Contains(j.stderr.String(), "Resuming from step") {
		t.Fatalf("resuming gives %v: %s", err, &j.stderr)
	}
	check(t, compareRuns(whole, broken))
}
