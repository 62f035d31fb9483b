package workflow

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/imageset"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/diffusion/digits"
	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/builtin"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/drawing"
)

// isBuiltin reports whether a checkpoint is the built-in model of digits.
func isBuiltin(checkpoint string) bool { return checkpoint == "" || builtin.Is(checkpoint) }

// loadModel reads a checkpoint, and any embeddings of its prompts.
func (h Host) loadModel(checkpoint, embeddings string) (m *diffusion.Model, err error) {
	if isBuiltin(checkpoint) {
		h.note("Using the built-in model of digits")
		m, err = digits.Model()
	} else {
		m, err = diffusion.Load(checkpoint)
	}
	if err != nil || embeddings == "" {
		return m, err
	}
	return m, m.UseEmbeddings(embeddings)
}

// openSet opens images, and refuses outputs that would replace a file of theirs.
func (h Host) openSet(ctx context.Context, source string, options imageset.Options, outputs ...string) (*imageset.Set, error) {
	var downloading, decoding func(done, total int)
	options.Downloading = func(done, total int64) {
		if downloading == nil {
			h.note("Downloading %s", source)
			downloading = h.stage("MB", 1e6)
		}
		downloading(int(done), int(total))
	}
	options.Progress = func(done, total int) {
		if decoding == nil {
			decoding = h.stage("images", 1)
		}
		decoding(done, total)
	}
	set, err := imageset.Open(ctx, source, options)
	if err != nil {
		return nil, err
	}
	for _, note := range set.Notes {
		h.note("%v", note)
	}
	if i := slices.IndexFunc(outputs, set.Reads); i >= 0 {
		err := advice.Usagef("%s is part of the data, and would be replaced: name another file to write", outputs[i])
		return nil, cmp.Or(err, set.Close())
	}
	return set, nil
}

// checkPlot refuses at once a plot that could not be written at the end.
func checkPlot(path string) error {
	if path == "" {
		return nil
	}
	if err := chart.CheckPath(path); err != nil {
		return advice.Usage(err)
	}
	return atomicfile.Probe(path)
}

// checkResult does the same for a table.
func checkResult(path string) error {
	err := datasets.CheckResultPath(path)
	if errors.Is(err, datasets.ErrFormat) {
		return advice.Usage(err)
	}
	return err
}

func checkDrawable(plot string, channels int) error {
	if plot != "" && !drawing.Possible(channels) {
		return advice.Usagef("%v cannot draw images of %d channels: leave it out", option("Plot"), channels)
	}
	return nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func hasEnding(path, ending string) bool { return strings.EqualFold(filepath.Ext(path), ending) }
