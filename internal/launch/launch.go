// Package launch finds out whether a launcher started this process as one of several, and
// which of the machine's cores it has been left.
package launch

import (
	"cmp"
	"os"
	"slices"
	"strconv"

	"golang.org/x/term"
)

// Job is how a process was started.
type Job struct {
	// Launcher is "mpirun", "mpiexec" or "srun", or "" if there is none.
	Launcher string
	// Size is 1 for a lone process, and 0 if the launcher does not tell it.
	Rank, Size int
	// Connected says that the launcher offers PMI or PMIx, by which MPI's ranks find each other.
	Connected bool
	// Wrapped says that the launcher started another program, so the other ranks may not be running this one.
	Wrapped bool
}

// lone is the job of a process that no launcher started.
var lone = Job{Size: 1}

// Detect reads this process's environment, and tells a launcher's task from a process that
// has only inherited its variables. MOTE_ALONE overrules that, either way.
func Detect() Job {
	job := named(os.Getenv)
	if job.Size == 1 || os.Getenv("MOTE_ALONE") == "0" {
		return job
	}
	// A launcher's task may have a wrapper, but that starts no session of its own, as the server
	// of a notebook, tmux and their like do.
	parent, leader := process(os.Getpid()).family()
	if host, _ := leader.family(); host.job() == job || typed(os.Getenv, os.Getpid(), term.IsTerminal) {
		return lone
	}
	job.Wrapped = parent.job() == job
	return job
}

// typed reports whether someone typed the command. Only srun --pty gives a task a terminal to read.
func typed(getenv func(string) string, pid int, isTerminal func(file int) bool) bool {
	if getenv("SLURM_PTY_PORT") == "" {
		return isTerminal(0)
	}
	return getenv("OMPI_COMM_WORLD_SIZE") == "" && getenv("SLURM_TASK_PID") != strconv.Itoa(pid) && slices.ContainsFunc([]int{0, 1, 2}, isTerminal)
}

// named returns the job that the variables of a launcher name.
func named(getenv func(string) string) Job {
	number := func(name string) int {
		n, err := strconv.ParseInt(getenv(name), 10, 32)
		if err != nil {
			return 0
		}
		return max(int(n), 0)
	}
	has := func(name string) bool { return getenv(name) != "" }

	// A batch script has SLURM_NTASKS too, but is no step of srun's. Slurm numbers it, the shell of salloc and
	// an adopted ssh session just below 2³², and prints those numbers signed in some versions: -5 for a batch script.
	id := cmp.Or(getenv("SLURM_STEP_ID"), getenv("SLURM_STEPID"))
	_, notStep := strconv.ParseUint(id, 10, 31)
	inStep := notStep == nil || number("SLURM_PROCID") > 0 || id == "" && has("SLURM_STEP_NUM_TASKS")
	switch {
	case getenv("MOTE_ALONE") != "" && getenv("MOTE_ALONE") != "0":
	case has("OMPI_COMM_WORLD_SIZE"):
		return Job{Launcher: "mpirun", Rank: number("OMPI_COMM_WORLD_RANK"), Size: number("OMPI_COMM_WORLD_SIZE"), Connected: true}
	case has("PMI_SIZE") && (!inStep || number("PMI_SIZE") != number("SLURM_STEP_NUM_TASKS")):
		return Job{Launcher: "mpiexec", Rank: number("PMI_RANK"), Size: number("PMI_SIZE"), Connected: true}
	case inStep:
		size := cmp.Or(number("SLURM_STEP_NUM_TASKS"), number("SLURM_NTASKS"))
		return Job{Launcher: "srun", Rank: number("SLURM_PROCID"), Size: size, Connected: has("PMIX_RANK") || has("PMI_RANK")}
	case has("PMIX_RANK") || has("PMI_RANK"):
		return Job{Launcher: "mpiexec", Rank: max(number("PMIX_RANK"), number("PMI_RANK")), Connected: true}
	}
	return lone
}
