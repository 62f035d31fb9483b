package launch

import (
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestDetect(t *testing.T) {
	const batch = "SLURM_JOB_ID=7 SLURM_NTASKS=4 SLURM_PROCID=0 "
	const step = batch + "SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=4 "
	all := []int{0, 1, 2}
	for _, c := range []struct {
		name, env string
		terminals []int
		want      Job
	}{
		{"no launcher", "", all, lone},
		{"a batch script", batch, nil, lone},
		{"a batch script with a signed step", batch + "SLURM_STEP_ID=-5 SLURM_STEPID=-5", nil, lone},
		{"a batch script with an unsigned step", batch + "SLURM_STEP_ID=4294967291", nil, lone},
		{"a batch script with a named step", batch + "SLURM_STEP_ID=batch SLURM_STEP_NUM_TASKS=4", nil, lone},
		{"an adopted session", batch + "SLURM_STEPID=-4 SLURM_STEP_NUM_TASKS=4", nil, lone},
		{"a script in salloc's shell", batch + "SLURM_STEP_ID=-6 SLURM_STEP_NUM_TASKS=4", nil, lone},
		{"MPICH in such a batch script", batch + "SLURM_STEP_ID=-5 PMI_RANK=1 PMI_SIZE=4", nil, Job{"mpiexec", 1, 4, true, false}},
		{"salloc's shell", batch + "SLURM_STEP_ID=4294967290 SLURM_STEP_NUM_TASKS=4", all, lone},
		{"the shell of srun --pty", step + "SLURM_PTY_PORT=9 PMIX_RANK=0", all, lone},
		{"the task of srun --pty", step + "SLURM_PTY_PORT=9 SLURM_TASK_PID=55", all, Job{"srun", 0, 4, false, false}},
		{"srun from that shell", step + "SLURM_PTY_PORT=9", nil, Job{"srun", 0, 4, false, false}},
		{"one task of an allocation", step + "SLURM_STEP_NUM_TASKS=1", nil, Job{"srun", 0, 1, false, false}},
		{"srun without PMI", step + "SLURM_PROCID=3", nil, Job{"srun", 3, 4, false, false}},
		{"srun with PMIx", step + "SLURM_PROCID=1 PMIX_RANK=1", nil, Job{"srun", 1, 4, true, false}},
		{"srun with PMI-2", step + "PMI_RANK=0 PMI_SIZE=4", nil, Job{"srun", 0, 4, true, false}},
		{"mpirun", "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2 PMIX_RANK=1", []int{1}, Job{"mpirun", 1, 2, true, false}},
		{"mpirun's daemons under srun", step + "OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8", nil, Job{"mpirun", 5, 8, true, false}},
		{"MPICH", batch + "PMI_RANK=2 PMI_SIZE=3", nil, Job{"mpiexec", 2, 3, true, false}},
		{"bare PMIx", "PMIX_RANK=2", nil, Job{"mpiexec", 2, 0, true, false}},
		{"mpirun from the shell of srun --pty", step + "SLURM_PTY_PORT=9 OMPI_COMM_WORLD_SIZE=2", []int{1}, Job{"mpirun", 0, 2, true, false}},
		{"a container's shell", "OMPI_COMM_WORLD_SIZE=2", all, lone},
		{"a sweep", step + "SLURM_PROCID=3 PMIX_RANK=3 MOTE_ALONE=1", nil, lone},
		{"no sweep", step + "MOTE_ALONE=0", nil, Job{"srun", 0, 4, false, false}},
	} {
		env := map[string]string{}
		for pair := range strings.FieldsSeq(c.env) {
			name, value, _ := strings.Cut(pair, "=")
			env[name] = value
		}
		getenv := func(name string) string { return env[name] }
		got := named(getenv)
		if typed(getenv, 55, func(file int) bool { return slices.Contains(c.terminals, file) }) {
			got = lone
		}
		if got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
	}
}

func seat(host string, first, n int) Seat {
	s := Seat{Host: host}
	for i := range n {
		s.CPUs = append(s.CPUs, first+i)
	}
	return s
}

func TestRanksShareTheirCores(t *testing.T) {
	all, socket := seat("a", 0, 12), seat("a", 6, 6)
	for _, c := range []struct {
		name               string
		seats              []Seat // the last is this rank's
		limit              int
		chosen             bool
		wantOwn, wantCount int
	}{
		{"unbound", []Seat{all, all, all}, 12, false, 2, 4},
		{"a machine each", []Seat{seat("b", 0, 12), all}, 12, false, 0, 12},
		{"two to a socket", []Seat{seat("a", 0, 6), socket, seat("b", 6, 6), socket}, 6, false, 2, 3},
		{"more ranks than cores", []Seat{seat("a", 0, 1), seat("a", 0, 1)}, 1, false, 1, 1},
		{"a container's quota", []Seat{all, all}, 4, false, 1, 2},
		{"GOMAXPROCS", []Seat{all, all}, 4, true, 1, 4},
	} {
		m := MachineOf(c.seats, len(c.seats)-1)
		if got := m.threads(c.limit, c.chosen); got != c.wantCount || m.Own != c.wantOwn {
			t.Errorf("%s: local rank %d has %d threads, want %d with %d", c.name, m.Own, got, c.wantOwn, c.wantCount)
		}
	}
}

func TestLookingForIdleCoresLeavesTheBinding(t *testing.T) {
	if usable, bound := usableCPUs(), len(OwnSeat().CPUs); usable < bound || bound != runtime.NumCPU() {
		t.Errorf("%d CPUs are usable and %d bound, where Go counts %d", usable, bound, runtime.NumCPU())
	}
}
