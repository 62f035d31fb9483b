package main

import (
	"errors"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"mote": main}) }

const tinyModel = `{"in_channels": 1, "out_channels": 1, "block_out_channels": [8, 8], "layers_per_block": 1, "norm_num_groups": 2,
	"down_block_types": ["DownBlock2D", "DownBlock2D"], "up_block_types": ["UpBlock2D", "UpBlock2D"],
	"add_attention": false, "num_class_embeds": 11, "sample_size": 28}`

// fails runs `fails CODE TEXT COMMAND…`, and wants that exit code and one last line with the text.
func fails(ts *testscript.TestScript, _ bool, args []string) {
	exit, ok := errors.AsType[*exec.ExitError](ts.Exec(args[2], args[3:]...))
	_, line, _ := strings.Cut(ts.ReadFile("stderr"), "mote: ")
	if !ok || strconv.Itoa(exit.ExitCode()) != args[0] || !strings.Contains(line, args[1]) || strings.Count(line, "\n") != 1 {
		ts.Fatalf("got %v, want exit status %s and one line with %q", exit, args[0], args[1])
	}
}
