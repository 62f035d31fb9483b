//go:build gpu

package cuda

import (
	"context"

	"github.com/mote/mote/kernels/cuda/internal/source"
)

// launchTeams runs a pass of teams. They have launches for each step, since their lanes wait for each other.
func launchTeams(ctx context.Context, launch func([]source.Launch) error, pass source.LaneLaunches, steps int) error {
	for _, part := range []struct {
		launches []source.Launch
		times    int
	}{{pass.Begin, 1}, {pass.Step, steps}, {pass.End, 1}} {
		for range part.times {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := launch(part.launches); err != nil {
				return err
			}
		}
	}
	return nil
}
