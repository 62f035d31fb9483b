// Package chains writes the draws of Markov chains as they come: as CmdStan's CSV files, or as one .npy array.
// It also reads such CSV files.
package chains

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/parallel"
)

// Layout describes a run of Markov chains. A row is the values of Names and then of Statistics.
type Layout struct {
	Chains, Draws int
	Names         []string // such as "z[1]"
	Statistics    []string // Stan's, from "lp__"

	// The rest is for the head of a CSV.
	Model, Sampler         string
	Warmup, Thin, MaxDepth int
	Seed                   uint64
	Fitted                 Fitted
}

// Fitted is what a prediction needs to know of the data that the chains saw. Either part is nil if it is not known.
type Fitted struct {
	Levels    map[string][]string  `json:"levels"`    // the distinct cells of each column of text
	Summaries map[string][]float64 `json:"summaries"` // such as the value of "mean(x)"
}

func (l Layout) width() int { return len(l.Names) + len(l.Statistics) }

// sink is one format of draws. Different chains are added at once.
type sink interface {
	atomicfile.Output
	add(chain, first int, rows []float64, buffer *[]byte) error
}

// A writer gathers draws, so that it seldom opens a chain's file, up to this many values in all and of one chain.
var gatheredValues, gatheredOfChain = 1 << 23, 1 << 15

// Writer takes the draws of all chains, a stretch of time at a time. It holds about
// 64 MiB, and one open file for each thread. Nothing appears before Commit.
type Writer struct {
	layout              Layout
	path                string
	sink                sink        // nil once it is closed
	rows                [][]float64 // that each chain holds
	room, held, written int         // draws of each chain
	buffers             [][]byte    // by thread
}

// Create starts to write draws to path, whose ending picks the format:
//
//   - .npy is float64 [chain,draw,name].
//   - A slash, or an existing folder, gets chain_1.csv and so on as CmdStan writes them, with the statistics.
//
// Missing folders are made. An earlier run is refused.
func Create(path string, l Layout) (*Writer, error) {
	create := newArray
	if atomicfile.NamesFolder(path) {
		create = newFolder
	} else if !strings.EqualFold(filepath.Ext(path), ".npy") {
		return nil, fmt.Errorf("%s: %w; end it with / for a folder with a CSV for each chain, or .npy for an array",
			path, datasets.ErrFormat)
	}
	if min(l.Chains, l.Draws, len(l.Names)) < 1 {
		return nil, fmt.Errorf("%s: there are no draws to write", path)
	}
	sink, err := create(path, l)
	if err != nil {
		return nil, err
	}
	return &Writer{
		layout: l, path: path, sink: sink, rows: make([][]float64, l.Chains), buffers: make([][]byte, parallel.Threads()),
		room: max(1, min(l.Draws, min(gatheredValues/l.Chains, gatheredOfChain)/l.width())),
	}, nil
}

// SetWarmup corrects the layout's, before the first Write.
func (w *Writer) SetWarmup(iterations int) {
	if folder, ok := w.sink.(*csvFolder); ok {
		folder.Warmup = iterations
	}
}

// Write adds the next draws of every chain, as [chain][draw][row].
func (w *Writer) Write(values []float64) error {
	chains, width := w.layout.Chains, w.layout.width()
	draws := len(values) / (chains * width)
	if w.sink == nil {
		return fmt.Errorf("%s: %w", w.path, fs.ErrClosed)
	}
	if draws*chains*width != len(values) || w.written+w.held+draws > w.layout.Draws {
		return fmt.Errorf("%s: %d more values do not fit %d chains with %d rows of %d", w.path, len(values), chains, w.layout.Draws, width)
	}
	for done := 0; done < draws; {
		more := min(draws-done, w.room-w.held)
		next := func(chain int) []float64 { return values[(chain*draws+done)*width:][:more*width] }
		if w.held > 0 || 2*more < w.room { // A long stretch is written from where it lies.
			for chain, rows := range w.rows {
				rows = slices.Grow(rows[:w.held*width], (w.room-w.held)*width)
				w.rows[chain] = append(rows, next(chain)...)
			}
			next = func(chain int) []float64 { return w.rows[chain] }
		}
		w.held += more
		if 2*w.held >= w.room || w.written+w.held == w.layout.Draws {
			if err := w.flush(next); err != nil {
				_ = w.Close()
				return err
			}
		}
		done += more
	}
	return nil
}

func (w *Writer) flush(rows func(chain int) []float64) error {
	first := w.written
	w.written, w.held = first+w.held, 0
	return parallel.Try(len(w.buffers), func(thread int) (err error) {
		for chain := thread; chain < w.layout.Chains && err == nil; chain += len(w.buffers) {
			err = w.sink.add(chain, first, rows(chain), &w.buffers[thread])
		}
		return err
	})
}

// Commit puts the output in place, once every draw has been written, or else discards it.
func (w *Writer) Commit() error {
	defer func() { _ = w.Close() }()
	if w.sink == nil {
		return fmt.Errorf("%s: %w", w.path, fs.ErrClosed)
	}
	if w.written < w.layout.Draws {
		return fmt.Errorf("%s: only %d of each chain's %d draws were written", w.path, w.written+w.held, w.layout.Draws)
	}
	return w.sink.Commit()
}

// Close removes all traces. It does nothing after Commit, so it can be deferred.
func (w *Writer) Close() (err error) {
	if w.sink != nil {
		err = w.sink.Close()
	}
	w.sink = nil
	return err
}

// array writes each stretch of a chain to its place in a .npy file.
type array struct {
	*atomicfile.File
	Layout
	path   string
	header []byte
}

func newArray(path string, l Layout) (sink, error) {
	a := &array{Layout: l, path: path, header: ndarray.NPYHeader("<f8", l.Chains, l.Draws, len(l.Names))}
	err := a.refuseEarlierRun()
	if err == nil {
		a.File, err = atomicfile.CreateAll(path)
	}
	return a, err
}

func (a *array) refuseEarlierRun() error {
	if info, err := os.Stat(a.path); err == nil && info.Size() > 0 {
		return fmt.Errorf("%s exists, and may hold an earlier run; remove it, or name another file", a.path)
	}
	return nil
}

func (a *array) add(chain, first int, rows []float64, buffer *[]byte) error {
	encoded := (*buffer)[:0]
	for ; len(rows) > 0; rows = rows[a.width():] {
		encoded = append(encoded, ndarray.BytesOf(rows[:len(a.Names)])...)
	}
	*buffer = encoded
	_, err := a.WriteAt(encoded, int64(len(a.header))+8*int64(len(a.Names))*(int64(chain)*int64(a.Draws)+int64(first)))
	return err
}

func (a *array) Commit() error {
	if _, err := a.WriteAt(a.header, 0); err != nil {
		return err
	}
	if err := a.refuseEarlierRun(); err != nil {
		return err
	}
	return a.File.Commit()
}
