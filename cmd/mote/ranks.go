package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/launch"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/ranks"
	"github.com/mote/mote/ranks/mpi"
)

// placement is where this process stands among the ranks. A lone one has no group.
type placement struct {
	job     launch.Job
	ranks   *ranks.Group
	machine launch.Machine
}

// leads reports whether this is the rank that writes and prints.
func (p *placement) leads() bool { return p.ranks.Rank() == 0 }

// commandName returns the first word of a command, with its verb if that uses ranks, or "" for a line that did not parse.
func commandName(command *kong.Context) string {
	if command == nil {
		return ""
	}
	if strings.HasPrefix(command.Command(), forecastCommand) {
		return forecastCommand
	}
	return strings.Fields(command.Command())[0]
}

// runsAlone reports whether a process is to ignore any launcher.
func runsAlone(job launch.Job, command string) bool {
	switch {
	case job.Size == 1, command == "devices", command == "completion", command == "complete": // these write no file
		return true
	case job.Size == 0 && job.Rank == 0: // it may be the only one, and any others will refuse
		return !mpi.Built || !job.Connected || !usesRanks(command)
	}
	return false
}

const forecastCommand = "kalman forecast"

func usesRanks(command string) bool {
	return command == "train" || command == "sample" || command == forecastCommand
}

// runAsRank runs a command in one of several processes, and returns the exit status.
// invalid is the error of a command line that did not parse.
func (g *globals) runAsRank(ctx context.Context, command *kong.Context, invalid error) int {
	world, err := g.connect(command, invalid)
	if err != nil {
		if g.job.Rank > 0 && !g.awaitFirst(ctx) {
			g.stderr = os.Stderr
		}
		return g.status(err)
	}
	defer world.Close()
	err = ranks.Run(world, func(group *ranks.Group) error {
		if invalid != nil {
			return invalid
		}
		if err := g.join(group, commandName(command)); err != nil {
			return err
		}
		return command.Run(g)
	})
	status := []int64{int64(g.status(err))}
	world.Max(status) // the launcher gives that of any rank
	return int(status[0])
}

// awaitFirst reports whether rank 0 has refused too, and so said why. It gives it time to,
// since the first exit may have the launcher kill all the others.
func (g *globals) awaitFirst(ctx context.Context) bool {
	if g.job.Wrapped || g.job.Size == 0 {
		return false
	}
	select {
	case <-ctx.Done():
		return true
	case <-time.After(2 * time.Second):
		return g.job.Launcher == "srun" // any other would have ended the job by now
	}
}

// connect starts MPI, or says why these processes cannot work as one.
func (g *globals) connect(command *kong.Context, invalid error) (mpi.World, error) {
	refuse := func(format string, args ...any) error {
		copies := fmt.Sprintf("%d copies", g.job.Size)
		if g.job.Size == 0 {
			copies = "several copies"
		}
		return cmp.Or(invalid, advice.Usagef("%s started %s, but %s; or set MOTE_ALONE=1 for independent copies, each with files of its own",
			g.job.Launcher, copies, fmt.Sprintf(format, args...)))
	}
	name := commandName(command)
	const mend = "use `srun --mpi=pmix`, or the mpirun of the Open MPI that mote was built with"
	switch {
	case invalid == nil && !usesRanks(name):
		return nil, refuse("only train, sample and kalman forecast use ranks, and %s does not: start one copy", name)
	case !mpi.Built:
		return nil, refuse("this mote was built without MPI: build it with `make mpi`")
	case !g.job.Connected:
		return nil, refuse("gave them no way to find each other: " + mend)
	}
	world, err := mpi.Start()
	if err == nil && world.Size() < max(g.job.Size, g.job.Rank+1) {
		world.Close()
		return nil, refuse("each finds itself alone: " + mend)
	}
	return world, err
}

// join takes this rank's share of its machine.
func (g *globals) join(group *ranks.Group, command string) error {
	seats, err := ranks.Collect(group, launch.OwnSeat())
	if err != nil {
		return err
	}
	g.ranks, g.machine = group, launch.MachineOf(seats, group.Rank())
	memory.Share(len(g.machine.Seats))
	if g.Threads == 0 {
		runtime.GOMAXPROCS(g.machine.Threads())
	}
	return group.Same("commands, or --device, --float32 or --bf16 flags,", command, g.Device, g.Float32, g.BF16)
}

// noteBinding tells of ranks that compute on one core each, while others are idle.
func (g *globals) noteBinding() {
	m := g.machine
	if g.job.Launcher == "" || !mpi.Built {
		return
	}
	if m.Seats == nil { // mpirun binds a single rank too
		m.Seats = []launch.Seat{launch.OwnSeat()}
	}
	if used, usable, cramped := m.Cramped(); cramped && (g.Threads == 0 || g.Threads > len(m.Seats[m.Own].CPUs)) {
		mend := "--bind-to none"
		if g.job.Launcher == "srun" {
			mend = "--cpus-per-task"
		}
		g.note("Each rank is bound to one core, so only %d of this machine's %d CPUs will work: give %s %s", used, usable, g.job.Launcher, mend)
	}
}
