//go:build !gpu

package main

import (
	"bytes"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, scriptsIn("testdata"))
}

func TestKilledRunsResumeToTheSameBytes(t *testing.T) {
	t.Parallel()
	whole, broken := t.TempDir(), t.TempDir()
	check(t, training(t, whole, "--steps", "400").Run())

	random, next := rand.New(rand.NewPCG(1, 2)), training(t, broken, "--steps", "400")
	for kill := range 10 {
		check(t, next.Start())
		waitFor(t, filepath.Join(broken, "training", "run.json"))
		time.Sleep(time.Duration(random.IntN(1+60*kill)) * time.Millisecond) // the first comes before any save
		_, _ = next.Process.Kill(), next.Wait()
		next = exec.CommandContext(t.Context(), "mote", "train", "--resume", "--out", broken, "--save-every", "20ms")
	}
	check(t, exec.CommandContext(t.Context(), "mote", "train", "--resume", "--out", broken).Run())

	for _, name := range []string{"unet/diffusion_pytorch_model.safetensors", "training/state.safetensors", "metrics.csv", "samples.png"} {
		want, err := os.ReadFile(filepath.Join(whole, name))
		check(t, err)
		if got, err := os.ReadFile(filepath.Join(broken, name)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s differs (%v)", name, err)
		}
	}
}

func TestCtrlCSaves(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("Go cannot send Ctrl-C on Windows")
	}
	out := t.TempDir()
	cmd, stderr := training(t, out, "--time", "1h", "--save-every", "1ns"), new(strings.Builder)
	cmd.Stderr = stderr
	check(t, cmd.Start())
	waitFor(t, filepath.Join(out, "samples.png"))
	if text, err := training(t, out).CombinedOutput(); err == nil || !bytes.Contains(text, []byte("another run is training")) {
		t.Errorf("a second run gives %v: %s", err, text)
	}
	check(t, cmd.Process.Signal(os.Interrupt))
	if err := cmd.Wait(); err == nil || !strings.Contains(stderr.String(), "is saved: go on with") {
		t.Errorf("got %v: %s", err, stderr)
	}
	check(t, exec.CommandContext(t.Context(), "mote", "sample", out, "--n", "1", "--out", filepath.Join(out, "one.png")).Run())
}
