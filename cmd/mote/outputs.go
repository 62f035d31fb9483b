package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/chart"
)

// resultFlags says where a result goes.
type resultFlags struct {
	Out  string `placeholder:"FILE" help:"Write the result to this .csv, .tsv, .npy or .npz (default: CSV on standard output)."`
	Plot string `placeholder:"FILE" help:"Draw the result to this .png or .svg."`
}

func (f *resultFlags) check(inputs ...string) error {
	if err := checkOutputs(f.Out, f.Plot, inputs...); err != nil {
		return err
	}
	return checkResult(f.Out)
}

// checkOutputs refuses at once to write over an input, or a plot that would fail at the end.
func checkOutputs(out, plot string, inputs ...string) error {
	for _, input := range inputs {
		read, missing := os.Stat(input)
		for _, path := range []string{out, plot} {
			if written, err := os.Stat(path); missing == nil && err == nil && os.SameFile(read, written) {
				return usagef("writing %s would replace the input: choose another name", path)
			}
		}
	}
	return checkPlot(plot)
}

func checkResult(path string) error {
	err := datasets.CheckResultPath(path)
	if errors.Is(err, datasets.ErrFormat) {
		return asUsage(err)
	}
	return err
}

// checkPlot refuses at once a --plot that could not be written at the end.
func checkPlot(path string) error {
	if path == "" {
		return nil
	}
	if err := chart.CheckPath(path); err != nil {
		return asUsage(err)
	}
	return atomicfile.Probe(path)
}

// checkReplaceable lets a model replace one of its kind, and nothing else.
func checkReplaceable(path, kind string, holds func(path string) bool) error {
	if err := atomicfile.Probe(path); err != nil {
		return err
	}
	if old, err := os.Stat(path); err == nil && old.Size() > 0 && !holds(path) {
		return fmt.Errorf("%s exists and does not hold %s: remove it, or choose another --out", path, kind)
	}
	return nil
}

func hasEnding(path, ending string) bool { return strings.EqualFold(filepath.Ext(path), ending) }
