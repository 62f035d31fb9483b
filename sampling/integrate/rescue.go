package integrate

import (
	"context"
	"slices"
)

// needsRescue reports whether the first n points of a Sobol run, which has no weights of the caller's, are ill placed.
func (r *run) needsRescue(n int) bool {
	const fewestPoints, longTail = 2048, 0.3
	return r.Method == Sobol && n >= fewestPoints && r.weights == nil && !r.proposes() &&
		(r.paretoK() > longTail && r.tailMatters() || r.doubts() != nil)
}

// rescue tries n points that crowd to the ends, and then n that are fitted to a peak.
// The run starts again with the first that leave no doubt, or else as it was.
func (r *run) rescue(ctx context.Context, n int) error {
	const mostCrowded = 3 // dimensions; in more, the weights cost more than they gain
	even, terms, glimpsed, doubtful := r.space, r.terms, r.glimpsed, r.doubts() != nil
	blind := terms.effectiveSize() < 2 // so even points could not find a second region like the one that a rescue finds
	if even.dim <= mostCrowded {
		r.space, r.glimpsed = &space{even.axes, even.dim, true}, glimpsed || blind
		if sound, err := r.try(ctx, n); sound || err != nil {
			return err
		}
	}
	if doubtful && !slices.ContainsFunc(r.Over, Variable.infinite) { // or else they have had their fit
		r.space = newSpace(r.Problem)
		if err := r.fitWarps(ctx, true); err != nil {
			return err
		}
		r.glimpsed = r.glimpsed || blind
		if sound, err := r.try(ctx, n); sound || err != nil {
			return err
		}
	}
	if r.space == even {
		return nil
	}
	r.space, r.terms, r.glimpsed, r.spent = even, terms, glimpsed, r.spent+r.done
	return r.scramble()
}

// try drops the points so far, takes n more, and reports whether they leave no doubt.
// A sum that leans on the blur of the ends is in doubt, or else rounding would give 1/(1 - x) an integral.
func (r *run) try(ctx context.Context, n int) (sound bool, err error) {
	const mostBlurred = 1e-3
	r.spent, r.terms = r.spent+r.done, newWatch()
	if err = r.scramble(); err == nil {
		err = r.advance(ctx, n)
	}
	if isPointError(err) { // very near an end, even a sound integrand may round to 0/0
		return false, nil
	}
	return err == nil && r.doubts() == nil && r.ends.blurred() <= mostBlurred*r.terms.size, err
}
