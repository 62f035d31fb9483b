package diffusion

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/ranks"
)

// ShareRun spreads a run over the ranks of a group. Rank 0 gives the run that it created or
// opened, and gets it back. The others give nil, and get one that never touches the folder.
//
// Each rank then calls [Run.Train] with the same images, and takes a part of each batch. The
// result is that of one process up to rounding, and any number of ranks can resume it. When the
// context of one rank ends, all stop. Rank 0's budget, rate and clock for saving hold for all,
// and only its summary has losses.
func ShareRun(group *ranks.Group, run *Run) (*Run, error) { return Own{}.ShareRun(group, run) }

// ShareRun is the function [ShareRun], for a run with these parts.
func (o Own) ShareRun(group *ranks.Group, run *Run) (*Run, error) {
	if (run != nil) != (group.Rank() == 0) {
		return run, errors.New("rank 0 must give the run to share, and no other rank may")
	}
	if run == nil {
		run = new(Run)
	}
	dir, err := ranks.Share(group, run.dir)
	if err != nil {
		return run, err
	}
	run.ranks, run.dir = group, dir
	return run, run.sharePlan(o)
}

// sharePlan gives every rank the plan of rank 0.
func (r *Run) sharePlan(own Own) error {
	data, err := json.Marshal(r.plan)
	if err != nil {
		return err
	}
	if data, err = ranks.Share(r.ranks, data); err != nil || r.writes() {
		return err
	}
	r.plan, err = own.parsePlan(data)
	return err
}

// writes reports whether this rank has the folder.
func (r *Run) writes() bool { return r.ranks.Rank() == 0 }

// checkRanks refuses ranks that have read different files.
func (r *Run) checkRanks(ctx context.Context, t *Trainer, checksum string, heldOut *datasets.Examples) (err error) {
	if r.ranks.Size() == 1 {
		return nil
	}
	var heldOutSum string
	if heldOut != nil {
		if heldOutSum, err = heldOut.Checksum(ctx); err != nil {
			return err
		}
	}
	if err := r.ranks.Same("images, labels or captions", checksum, heldOutSum); err != nil {
		return err
	}
	p, err := runPlan{}.chosen(t)
	if err != nil {
		return err
	}
	return r.ranks.Same("model settings or embeddings", t.model.parts(), p.Recipe.Text, p.EmbeddingsChecksum)
}

// follow puts every rank's trainer where rank 0 has put its own.
func (r *Run) follow(t *Trainer) error {
	if err := r.sharePlan(t.recipe.own()); err != nil {
		return err
	}
	at, err := ranks.Share(r.ranks, position{Loss: t.trend, Elapsed: t.elapsed})
	if err != nil {
		return err
	}
	t.recipe, t.firstStep, t.trend, t.elapsed = r.plan.Recipe, r.plan.FirstStep, at.Loss, at.Elapsed
	return t.net.Share(r.ranks)
}

// stopped returns an error on every rank, if the context of any has ended.
func stopped(ctx context.Context, group *ranks.Group) error {
	stop, err := group.Any(ctx.Err() != nil)
	switch {
	case err != nil || !stop:
		return err
	case ctx.Err() == nil:
		return stopError{context.Canceled}
	}
	return stopError{ctx.Err()}
}

// stopError is the end of a context, which the ranks have agreed on and can still work after.
type stopError struct{ error }

func (e stopError) Unwrap() error { return e.error }
