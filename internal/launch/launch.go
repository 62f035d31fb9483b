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
}

// Detect reads this process's environment.
func Detect() Job {
	return detect(os.Getenv, os.Getpid(), slices.ContainsFunc([]int{0, 1, 2}, term.IsTerminal))
}

func detect(getenv func(string) string, pid int, onTerminal bool) Job {
	number := func(name string) int {
		n, err := strconv.ParseInt(getenv(name), 10, 32)
		if err != nil {
			return 0
		}
		return max(int(n), 0)
	}
	has := func(name string) bool { return getenv(name) != "" }

	// A batch script has SLURM_NTASKS too, but is no step. The shell of salloc has a step number over 2³¹.
	_, notStep := strconv.ParseInt(cmp.Or(getenv("SLURM_STEP_ID"), getenv("SLURM_STEPID")), 10, 32)
	inStep := notStep == nil || number("SLURM_PROCID") > 0 || has("SLURM_STEP_NUM_TASKS") && !has("SLURM_STEP_ID")
	switch {
	case getenv("MOTE_ALONE") != "" && getenv("MOTE_ALONE") != "0":
	case has("OMPI_COMM_WORLD_SIZE"):
		return Job{"mpirun", number("OMPI_COMM_WORLD_RANK"), number("OMPI_COMM_WORLD_SIZE"), true}
	case has("PMI_SIZE") && (!inStep || number("PMI_SIZE") != number("SLURM_STEP_NUM_TASKS")):
		return Job{"mpiexec", number("PMI_RANK"), number("PMI_SIZE"), true}
	case inStep && has("SLURM_PTY_PORT") && number("SLURM_PROCID") == 0 && onTerminal && number("SLURM_TASK_PID") != pid:
		// Someone typed it, in the shell of srun --pty.
	case inStep:
		size := cmp.Or(number("SLURM_STEP_NUM_TASKS"), number("SLURM_NTASKS"))
		return Job{"srun", number("SLURM_PROCID"), size, has("PMIX_RANK") || has("PMI_RANK")}
	case has("PMIX_RANK") || has("PMI_RANK"):
		return Job{"mpiexec", max(number("PMIX_RANK"), number("PMI_RANK")), 0, true}
	}
	return Job{Size: 1}
}
