package diffusion

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/atomicfile"
)

// Keep says which models a run keeps beside its latest. Each is a folder that [Load] reads.
type Keep struct {
	// Best keeps in best/ the model with the lowest held-out loss.
	Best bool `json:"best,omitempty"`
	// Every, if positive, keeps the model after each multiple of so many steps in checkpoints/step-0000200/ and so on.
	Every int `json:"every,omitempty"`
}

// Best says which model a run keeps in best/.
type Best struct {
	Format      int     `json:"format"`
	Step        int     `json:"step"`
	HeldOutLoss float64 `json:"held_out_loss"`
}

// ReadBest returns the record of the best model of the run in dir.
func ReadBest(dir string) (Best, error) {
	return readText(filepath.Join(dir, bestDir, bestFile), parseVersioned[Best])
}

// RunOf returns the folder of the run that keeps a checkpoint, or else the checkpoint's own.
func RunOf(checkpoint string) string {
	dir, err := filepath.Abs(checkpoint)
	up := ".."
	if filepath.Base(filepath.Dir(dir)) == keptDir {
		dir, up = filepath.Dir(dir), filepath.Join(up, "..")
	}
	name, run := filepath.Base(dir), filepath.Join(checkpoint, up)
	if err == nil && (name == bestDir || name == keptDir) && !HasRun(checkpoint) && HasRun(run) {
		return run
	}
	return checkpoint
}

// alsoKeep returns what the run keeps once it keeps more. It refuses a folder that is there already.
func (r *Run) alsoKeep(more Keep, canMeasure bool) (Keep, error) {
	keep := r.plan.Keep
	if more.Best && !canMeasure {
		return keep, errors.New("the best model is the one with the lowest held-out loss, and no examples are held out: hold some out, or keep no best")
	}
	for name, starts := range map[string]bool{bestDir: more.Best && !keep.Best, keptDir: more.Every > 0 && keep.Every == 0} {
		if starts && exists(r.path(name)) {
			return keep, fmt.Errorf("%s exists, and training would write in it: move it away", r.path(name))
		}
		if starts && r.created != nil {
			r.filled = append(r.filled, r.path(name))
		}
	}
	return Keep{keep.Best || more.Best, cmp.Or(more.Every, keep.Every)}, advice.CheckRange("the steps between kept models", more.Every, 0, math.MaxInt32)
}

// keep saves the model after the latest step, if the run is to keep it.
func (s *session) keep(latest Step) error {
	keep := s.plan.Keep
	if keep.Every > 0 && latest.Number%keep.Every == 0 {
		if err := s.saveModel(fmt.Sprintf("%s/step-%07d", keptDir, latest.Number)); err != nil {
			return err
		}
	}
	if !keep.Best || latest.HeldOutLoss == nil {
		return nil
	}
	best, err := ReadBest(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		best.HeldOutLoss, err = math.Inf(1), nil
	}
	if err != nil || !(*latest.HeldOutLoss < best.HeldOutLoss) {
		return err
	}
	// The record comes last, so a run that is killed between the two saves this model again.
	if err := s.saveModel(bestDir); err != nil {
		return err
	}
	best = Best{formatVersion, latest.Number, *latest.HeldOutLoss}
	return atomicfile.Save(s.path(bestDir+"/"+bestFile), func() ([]byte, error) { return indented(best) })
}

func (s *session) saveModel(dir string) error {
	m, err := s.trainer.Model()
	if err != nil {
		return err
	}
	return m.Save(s.path(dir))
}
