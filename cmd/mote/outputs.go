package main

import (
	"fmt"
	"os"

	"github.com/mote/mote/internal/atomicfile"
)

// resultFlags says where a result goes.
type resultFlags struct {
	Out  string `placeholder:"FILE" help:"Write the result to this .csv, .tsv, .npy or .npz (default: CSV on standard output)."`
	Plot string `placeholder:"FILE" help:"Draw the result to this .png or .svg."`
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
