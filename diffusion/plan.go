package diffusion

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/imageset"
)

// Source says where a run's images came from, as imageset.Open takes it, so that
// whoever resumes the run can find them.
type Source struct {
	Data          string          `json:"data"`
	Labels        string          `json:"labels"`
	Format        datasets.Format `json:"image_format,omitzero"`
	CaptionColumn string          `json:"caption_column,omitempty"`
	KeepAll       bool            `json:"keep_all,omitempty"`
	NoCaptions    bool            `json:"no_captions,omitempty"`
	Bits          int             `json:"bits,omitempty"`
	// Legacy is set for a run that began under format 1 or 2, so that it finds the images it began on.
	Legacy bool `json:"legacy,omitempty"`
}

// Options returns the options that open the images.
func (s Source) Options() imageset.Options {
	return imageset.Options{
		Labels: s.Labels, Format: s.Format, CaptionColumn: s.CaptionColumn, KeepAll: s.KeepAll,
		NoCaptions: s.NoCaptions, Bits: s.Bits, Legacy: s.Legacy,
	}
}

// planFormat is the format of run.json. A mote that knows only an earlier one would ignore
// the newer settings, and train something else.
const planFormat = 3

// runPlan is what a run is to do. It is written before any work, so that a run that
// is killed at once can still be resumed.
type runPlan struct {
	Format int    `json:"format"`
	Source Source `json:"source"`
	Recipe Recipe `json:"recipe"`
	// FirstStep is where the present budget began.
	FirstStep int `json:"first_step"`
	// Checksum is that of the images, once they have been seen.
	Checksum string `json:"images_sha256"`
	// EmbeddingsChecksum is that of the captions' embeddings, if they come from a file.
	EmbeddingsChecksum string `json:"embeddings_sha256,omitempty"`
}

func parsePlan(data []byte) (runPlan, error) {
	plan, err := parseUpTo[runPlan](planFormat, data)
	if plan.Format == 1 { // it held no images out, and split no batch
		plan.Source.KeepAll, plan.Recipe.MicroBatch = true, plan.Recipe.Batch
	}
	if plan.Format < planFormat {
		plan.Format, plan.Source.Legacy = planFormat, plan.Checksum != ""
	}
	return plan, cmp.Or(err, plan.Recipe.Check())
}

// ReadRecipe returns the recipe of the run in dir, even while it trains.
func ReadRecipe(dir string) (Recipe, error) {
	plan, err := readText(filepath.Join(dir, planFile), parsePlan)
	return plan.Recipe, err
}

// chosen returns the plan with all that the trainer chose on record, so that the run
// still resumes under a later mote that would choose otherwise.
func (p runPlan) chosen(t *Trainer) (runPlan, error) {
	m, r := t.model, &p.Recipe
	r.UNet, r.Schedule, r.MicroBatch, r.Embeddings = &m.UNet, m.Schedule, t.MicroBatch(), t.recipe.Embeddings
	r.Size = m.Size
	if t.ranks.Size() > 1 && t.MicroBatch() == t.share() { // it is no limit, and would slow fewer ranks
		r.MicroBatch = t.recipe.MicroBatch
	}
	switch {
	case m.Text == nil:
	case m.Text.Learnt():
		r.Text = &m.Text.Config
	default:
		sum := m.Text.Checksum(t.batches.images.Captions)
		if p.EmbeddingsChecksum = cmp.Or(p.EmbeddingsChecksum, sum); p.EmbeddingsChecksum != sum {
			return p, fmt.Errorf("began on other embeddings than those in %s: resume it with the same, or train in another folder", r.Embeddings)
		}
	}
	return p, nil
}
