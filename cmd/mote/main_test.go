package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mote/mote/ranks/mpi"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"mote": main}) }

const tinyModel = `{"in_channels": 1, "out_channels": 1, "block_out_channels": [8, 8], "layers_per_block": 1, "norm_num_groups": 2,
	"down_block_types": ["DownBlock2D", "DownBlock2D"], "up_block_types": ["UpBlock2D", "UpBlock2D"],
	"add_attention": false, "num_class_embeds": 11, "sample_size": 28}`

// tinyReader reads captions. A run ends with a preview, which takes seconds with a default model.
const tinyReader = `{"_class_name": "UNet2DConditionModel", "in_channels": 1, "out_channels": 1, "block_out_channels": [8, 8],
	"down_block_types": ["DownBlock2D", "DownBlock2D"], "up_block_types": ["UpBlock2D", "UpBlock2D"],
	"layers_per_block": 1, "norm_num_groups": 2, "cross_attention_dim": 8, "attention_head_dim": 1}`

// scriptsIn sets up the scripts of a folder, in which [mpi] is true of a build with MPI.
func scriptsIn(dir string) testscript.Params {
	return testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, mpiSettings...)
			env.Setenv("HF_HUB_OFFLINE", "1") // A missing path may look like an id.
			env.Setenv("HF_HOME", filepath.Join(env.WorkDir, "hf"))
			pipelines, err := filepath.Abs("../../diffusion/latent/testdata")
			env.Setenv("PIPELINES", pipelines)
			env.Setenv("EXAMPLES", filepath.Join(pipelines, "../../../examples"))
			return errors.Join(err,
				os.WriteFile(filepath.Join(env.WorkDir, "tiny.json"), []byte(tinyModel), 0o666),
				os.WriteFile(filepath.Join(env.WorkDir, "reader.json"), []byte(tinyReader), 0o666))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"fails": fails, "alike": alike},
		Condition: func(name string) (bool, error) {
			_, noDriver := os.Stat("/proc/driver/nvidia")
			if holds, ok := map[string]bool{"mpi": mpi.Built, "driver": noDriver == nil}[name]; ok {
				return holds, nil
			}
			return false, errors.New("no such condition")
		},
	}
}

// fails runs `fails CODE TEXT COMMAND…`, and wants that exit code and one last line with the text.
func fails(ts *testscript.TestScript, _ bool, args []string) {
	exit, ok := errors.AsType[*exec.ExitError](ts.Exec(args[2], args[3:]...))
	_, line, _ := strings.Cut(ts.ReadFile("stderr"), "mote: ")
	if !ok || strconv.Itoa(exit.ExitCode()) != args[0] || !strings.Contains(line, args[1]) || strings.Count(line, "\n") != 1 {
		ts.Fatalf("got %v, want exit status %s and one line with %q", exit, args[0], args[1])
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func training(t *testing.T, out string, flags ...string) *exec.Cmd {
	model := filepath.Join(t.TempDir(), "tiny.json")
	check(t, os.WriteFile(model, []byte(tinyModel), 0o666))
	return exec.CommandContext(t.Context(), "mote", append([]string{"train", "--model", model, "--batch", "5", "--out", out}, flags...)...)
}

func waitFor(t *testing.T, path string) {
	for range 60_000 {
		if _, err := os.Stat(path); err == nil {
			return
		}
		time.Sleep(time.Millisecond)
	}
	t.Fatalf("%s never appeared", path)
}
