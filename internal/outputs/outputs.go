// Package outputs refuses at the start of a job the files that it could not, or should not, write at the end.
// An empty path is no file, and passes.
package outputs

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/chart"
)

// Check refuses an output that is one of the inputs, and a plot that cannot be written.
func Check(out, plot string, inputs ...string) error {
	if err := Spare("input", inputs, out, plot); err != nil || plot == "" {
		return err
	}
	if err := chart.CheckPath(plot); err != nil {
		return advice.Usage(err)
	}
	return atomicfile.Probe(plot)
}

// CheckTable is [Check] for an output that [datasets.WriteResults] is to write.
func CheckTable(out, plot string, inputs ...string) error {
	if err := Check(out, plot, inputs...); err != nil {
		return err
	}
	err := datasets.CheckResultPath(out)
	if errors.Is(err, datasets.ErrFormat) {
		return advice.Usage(err)
	}
	return err
}

// Spare refuses to write over inputs of some kind, such as "mask".
func Spare(kind string, inputs []string, outputs ...string) error {
	for _, output := range outputs {
		if slices.ContainsFunc(inputs, func(input string) bool { return SameFile(input, output) }) {
			return advice.Usagef("writing %s would replace the %s: choose another name", output, kind)
		}
	}
	return nil
}

// SameFile reports whether two paths lead to one file that exists.
func SameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// HasEnding reports whether a path has one of some endings, such as ".npy", in either case.
func HasEnding(path string, endings ...string) bool {
	return slices.Contains(endings, strings.ToLower(filepath.Ext(path)))
}
