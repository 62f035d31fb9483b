package diffusion

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"gorgonia.org/tensor"

	"github.com/mote/mote/internal/tensorfile"
	"github.com/mote/mote/nn"
)

// A trainer's state is one file, so that replacing it is atomic.

const positionKey = "mote"

// position is where training stands.
type position struct {
	Format int   `json:"format"`
	Step   int   `json:"step"`
	Loss   trend `json:"loss"`
	// Elapsed is kept only under a budget of time, so that other runs repeat their bytes.
	Elapsed time.Duration `json:"nanoseconds"`
}

var statePrefixes = [...]string{nn.Live: "live.", nn.FirstMoment: "first_moment.", nn.SecondMoment: "second_moment.", nn.Average: "average."}

// saveState writes the file on rank 0, and leaves the other ranks' weights a step ahead.
func (t *Trainer) saveState(ctx context.Context, path string) error {
	at := position{Format: formatVersion, Step: t.Steps(), Loss: t.trend}
	if t.recipe.Budget.Time > 0 {
		at.Elapsed = t.elapsed
	}
	// No loss has yet been measured on the newest weights. A trial step does that, so
	// that weights that have just blown up never replace a good checkpoint.
	trial := func() error {
		_, err := t.take(context.WithoutCancel(ctx), 1)
		t.net.Steps, t.trend = at.Step, at.Loss
		return err
	}
	if t.ranks.Rank() > 0 {
		return trial()
	}
	note, err := json.Marshal(at)
	if err != nil {
		return err
	}
	var parts [len(statePrefixes)]*nn.Weights
	for part := range parts {
		if parts[part], err = t.net.Read(nn.Part(part)); err != nil {
			return err
		}
	}
	err = trial()
	file := tensorfile.File{Tensors: map[string]*tensor.Dense{}, Metadata: map[string]string{positionKey: string(note)}}
	for part, weights := range parts {
		err = cmp.Or(err, t.net.Write(nn.Part(part), weights))
		export(file.Tensors, statePrefixes[part], weights)
	}
	if err != nil {
		return err
	}
	return file.Write(path)
}

func (t *Trainer) loadState(path string) error {
	file, err := tensorfile.Read(path)
	if err != nil {
		return err
	}
	at, err := parseVersioned[position]([]byte(file.Metadata[positionKey]))
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	weights, err := t.net.Read(nn.Live)
	if err != nil {
		return err
	}
	for part, prefix := range statePrefixes {
		if err := take(weights, prefix, file.Tensors); err != nil {
			return fmt.Errorf("%s is of another model: %w", path, err)
		}
		if err := t.net.Write(nn.Part(part), weights); err != nil {
			return err
		}
	}
	t.net.Steps, t.trend, t.elapsed = at.Step, at.Loss, at.Elapsed
	return nil
}
