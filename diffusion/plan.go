package diffusion

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/arrays"
	"github.com/mote/mote/datasets/imageset"
)

// Source says where a run's images came from, as imageset.Open takes it, so that
// whoever resumes the run can find them.
type Source struct {
	Data          string          `json:"data"`
	Labels        string          `json:"labels"`
	Given         string          `json:"given,omitempty"`
	Format        datasets.Format `json:"image_format,omitzero"`
	CaptionColumn string          `json:"caption_column,omitempty"`
	KeepAll       bool            `json:"keep_all,omitempty"`
	NoCaptions    bool            `json:"no_captions,omitempty"`
	Bits          int             `json:"bits,omitempty"`
	// Floats is unset in a run that read 16-bit pictures as bytes.
	Floats bool           `json:"floats,omitempty"`
	Array  arrays.Options `json:"array,omitzero"`
	// RecipeChecksum is that of the file which set the recipe, if one did.
	RecipeChecksum string `json:"recipe_sha256,omitempty"`
	// Legacy is set for a run that began under format 1 or 2, so that it finds the images it began on.
	Legacy bool `json:"legacy,omitempty"`
}

// Options returns the options that open the images.
func (s Source) Options() imageset.Options {
	return imageset.Options{
		Labels: s.Labels, Given: s.Given, Format: s.Format, CaptionColumn: s.CaptionColumn, KeepAll: s.KeepAll,
		NoCaptions: s.NoCaptions, Bits: s.Bits, Floats: s.Floats, Array: s.Array, Legacy: s.Legacy,
	}
}

// planFormat is the format of run.json. A mote that knows only an earlier one would ignore
// the newer settings, and train something else.
const planFormat = 4

// runPlan is what a run is to do. It is written before any work, so that a run that
// is killed at once can still be resumed.
type runPlan struct {
	Format int    `json:"format"`
	Source Source `json:"source"`
	Recipe Recipe `json:"recipe"`
	Keep   Keep   `json:"keep,omitzero"`
	// FirstStep is where the present budget began.
	FirstStep int `json:"first_step"`
	// Checksum is that of the images, once they have been seen.
	Checksum string `json:"images_sha256"`
	// EmbeddingsChecksum is that of the captions' embeddings, if they come from a file.
	EmbeddingsChecksum string `json:"embeddings_sha256,omitempty"`
}

// planHead is the part of a plan that can be read without the parts of its model.
type planHead struct {
	Format   int             `json:"format"`
	Source   Source          `json:"source"`
	Checksum string          `json:"images_sha256"`
	Recipe   json.RawMessage `json:"recipe"`
}

func (o Own) parsePlan(data []byte) (plan runPlan, err error) {
	head, err := parseUpTo[planHead](planFormat, data)
	if err != nil {
		return plan, err
	}
	// The recipe keeps only those of the parts that it names.
	var named struct{ Network, Objective, Codec json.RawMessage }
	_ = json.Unmarshal(head.Recipe, &named) // The whole is parsed below.
	if named.Network != nil {
		plan.Recipe.Network = o.Network
	}
	if named.Objective != nil {
		plan.Recipe.Objective = o.Objective
	}
	if named.Codec != nil {
		plan.Recipe.Codec = o.Codec
	}
	err = json.Unmarshal(data, &plan)
	if plan.Format == 1 { // it held no images out, and split no batch
		plan.Source.KeepAll, plan.Recipe.MicroBatch = true, plan.Recipe.Batch
	}
	if plan.Format < 3 {
		plan.Source.Legacy = plan.Checksum != ""
	}
	plan.Format = planFormat
	return plan, cmp.Or(err, plan.Recipe.Check())
}

// ReadRecipe returns the recipe of the run in dir, even while it trains.
func ReadRecipe(dir string) (Recipe, error) {
	plan, err := readText(filepath.Join(dir, planFile), Own{}.parsePlan)
	return plan.Recipe, err
}

// chosen returns the plan with all that the trainer chose on record, so that the run
// still resumes under a later mote that would choose otherwise.
func (p runPlan) chosen(t *Trainer) (runPlan, error) {
	m, r := t.model, &p.Recipe
	r.Network, r.UNet, r.Objective, r.Schedule, r.Codec = m.Network, nil, m.Objective, m.Schedule, m.Codec
	if m.Network == nil {
		r.UNet = &m.UNet
	}
	r.Architecture = t.recipe.Architecture
	r.Size, r.Unconditional, r.MicroBatch, r.Embeddings = m.Size, t.recipe.Unconditional, t.MicroBatch(), t.recipe.Embeddings
	if t.ranks.Size() > 1 && t.MicroBatch() == t.share() { // it is no limit, and would slow fewer ranks
		r.MicroBatch = t.recipe.MicroBatch
	}
	if latent, ok := m.Codec.(Latent); ok {
		r.VAE = latent.VAE.Name
	}
	switch {
	case m.Text == nil:
	case m.Text.IsFrozen():
		r.Text, r.TextEncoder = &m.Text.Config, m.Text.Frozen.Name
	case m.Text.Learnt():
		r.Text = &m.Text.Config
	default:
		sum := m.Text.Checksum(t.batches.data.Captions)
		if p.EmbeddingsChecksum = cmp.Or(p.EmbeddingsChecksum, sum); p.EmbeddingsChecksum != sum {
			return p, fmt.Errorf("began on other embeddings than those in %s: resume it with the same, or train in another folder", r.Embeddings)
		}
	}
	return p, nil
}
