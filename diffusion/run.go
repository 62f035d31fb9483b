package diffusion

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/gofrs/flock"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/ranks"
)

// The files of a run, beside those of its pipeline.
const (
	trainingDir = "training"
	lockFile    = "training/lock"
	planFile    = "training/run.json"
	stateFile   = "training/state.safetensors"
	latentsFile = "training/latents.safetensors"
	metricsFile = "metrics.csv"
	lossFile    = "loss.png"
	samplesFile = "samples.png"
	previewDir  = "previews"
	eventsDir   = "tensorboard"
	bestDir     = "best"
	bestFile    = "best.json"
	keptDir     = "checkpoints"
)

// Run is a training run in a folder, which it holds locked until Close.
type Run struct {
	dir      string
	lock     *flock.Flock // nil on all ranks but the first, and after Close
	unlocked error        // why the lock is not held, if it is not
	ranks    *ranks.Group
	plan     runPlan
	created  []string // what CreateRun made, to remove if no checkpoint follows
	filled   []string // folders that a new run made, to remove likewise with all in them
}

// ErrRunExists is [CreateRun]'s error for a folder that holds a run.
var ErrRunExists = errors.New("the folder already holds a run")

// HasRun reports whether dir holds a run that [OpenRun] can resume.
func HasRun(dir string) bool { return exists(filepath.Join(dir, planFile)) }

// CreateRun starts a run in dir. It refuses a folder that holds a run, a model, or
// any other file that training would replace.
func CreateRun(dir string, source Source, recipe Recipe) (*Run, error) {
	if err := recipe.Check(); err != nil {
		return nil, err
	}
	r := &Run{dir: dir, plan: runPlan{Format: planFormat, Source: source, Recipe: recipe}}
	if !HasRun(dir) { // else the lock tells whether it is still going
		if err := r.checkVacant(); err != nil {
			return nil, err
		}
	}
	var created []string
	for d := r.path(trainingDir); !exists(d) && d != filepath.Dir(d); d = filepath.Dir(d) {
		created = append(created, d)
	}
	if err := os.MkdirAll(r.path(trainingDir), 0o777); err != nil {
		return nil, err
	}
	if err := r.acquire(); err != nil {
		return nil, err
	}
	if first, err := r.claim(); err != nil || !first {
		return nil, cmp.Or(err, fmt.Errorf("%s: %w", dir, ErrRunExists), r.Close())
	}
	r.created = append([]string{r.path(metricsFile), r.path(latentsFile), r.path(planFile), r.path(lockFile)}, created...)
	if !exists(r.path(eventsDir)) {
		r.filled = []string{r.path(eventsDir)}
	}
	if err := r.savePlan(); err != nil {
		return nil, cmp.Or(err, r.Close())
	}
	return r, nil
}

func (r *Run) checkVacant() error {
	names := []string{indexFile, unetDir, schedulerDir, textDir, recordFile, weightsFile, stateFile, metricsFile, lossFile, samplesFile, previewDir}
	if i := slices.IndexFunc(names, func(name string) bool { return exists(r.path(name)) }); i >= 0 {
		return fmt.Errorf("%s exists, and training would replace it: train in another folder", r.path(names[i]))
	}
	return nil
}

// OpenRun opens the run in dir, to resume it.
func OpenRun(dir string) (*Run, error) { return Own{}.OpenRun(dir) }

// OpenRun is the function [OpenRun], for a run with these parts.
func (o Own) OpenRun(dir string) (*Run, error) {
	if !HasRun(dir) {
		return nil, fmt.Errorf("%s holds no run to resume: it has no %s", dir, planFile)
	}
	r := &Run{dir: dir}
	if err := r.acquire(); err != nil {
		return nil, err
	}
	if err := r.reopen(o); err != nil {
		return nil, cmp.Or(err, r.Close())
	}
	return r, nil
}

// reopen reads the plan, and removes what a killed run left half written.
func (r *Run) reopen(own Own) (err error) {
	if r.plan, err = readText(r.path(planFile), own.parsePlan); err != nil {
		return err
	}
	for _, sub := range []string{".", trainingDir, unetDir, schedulerDir, textDir, previewDir} {
		if err := atomicfile.Sweep(r.path(sub)); err != nil {
			return err
		}
	}
	// A file that cannot be replaced should fail now, and not at the first checkpoint.
	return cmp.Or(atomicfile.Probe(r.path(stateFile)), atomicfile.Probe(r.path(unetDir+"/"+weightsFile)))
}

// Source returns where the run's images came from.
func (r *Run) Source() Source { return r.plan.Source }

// ReadSource returns where the images of the run in dir came from, even while it trains.
func ReadSource(dir string) (Source, error) {
	plan, err := readText(filepath.Join(dir, planFile), Own{}.parsePlan)
	return plan.Source, err
}

// TrainedOn reports whether the examples are just those that the run in dir learns from.
func TrainedOn(ctx context.Context, dir string, data datasets.Data) (bool, error) {
	plan, err := readText(filepath.Join(dir, planFile), func(data []byte) (planHead, error) { return parseUpTo[planHead](planFormat, data) })
	if err != nil {
		return false, err
	}
	sum, err := data.Examples().Checksum(ctx)
	return sum == plan.Checksum, err
}

// Recipe returns the run's recipe.
func (r *Run) Recipe() Recipe { return r.plan.Recipe }

// Close releases the folder. A new run that ends without a checkpoint leaves nothing
// behind, so that the mended command can use the same folder.
func (r *Run) Close() error {
	if r.lock == nil {
		return nil
	}
	created, filled := r.created, r.filled
	if _, err := os.Stat(r.path(stateFile)); !errors.Is(err, fs.ErrNotExist) {
		created, filled = nil, nil
	}
	lock := r.lock
	r.lock, r.created, r.filled = nil, nil, nil
	if runtime.GOOS == "windows" { // it cannot remove a file that is open
		_ = lock.Close()
	}
	for _, path := range filled {
		_ = os.RemoveAll(path)
	}
	for _, path := range created {
		_ = os.Remove(path) // a folder that others have put files in stays
	}
	return lock.Close()
}

func (r *Run) path(name string) string { return filepath.Join(r.dir, filepath.FromSlash(name)) }

func (r *Run) savePlan() error {
	data, err := indented(r.plan)
	if err != nil {
		return err
	}
	return atomicfile.Replace(r.path(planFile), func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}
