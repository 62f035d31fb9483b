package diagnose

import (
	"context"
	"fmt"
	"runtime"

	"github.com/mote/mote/internal/memory"
)

// MaxMonitorBytes is the most bytes that a [Monitor] uses. Only a run so wide that 64 bytes
// for each name of each chain, or 6 kB for each name, come to more takes that instead.
const MaxMonitorBytes = 320 << 20

// Monitor reports on a run that is not kept, from its draws as they come.
//
// While the draws fit in [MaxMonitorBytes], it holds them, and the report is that of [Assess]. In a larger run
// every draw of every chain still counts, but is ranked against the earliest draws and added to a batch.
// Means and standard deviations are then still exact. Quantiles and R-hat are very close, and Monte Carlo
// errors and effective sample sizes, from the batches' means, are typically within a tenth.
//
// A caller that keeps its draws needs no Monitor: [Assess] makes no second copy.
type Monitor struct {
	shape
	names    []string
	motion   *motion
	held     []float64 // [name][chain][draw], of each chain's first draws
	hold     int       // how many those are
	batches  int       // of a half, in a sketch
	groups   int       // of chains, which are tallied apart so that few names still make work for many cores
	sketches []sketch  // by name, once more draws have come than are held
	err      error
}

// NewMonitor returns a monitor of a run with this many chains, and draws in each.
func NewMonitor(names []string, chains, draws int) *Monitor {
	return newMonitor(names, shape{chains, draws}, MaxMonitorBytes)
}

func newMonitor(names []string, size shape, budget int) *Monitor {
	m := &Monitor{shape: size, names: names, hold: size.draws, err: size.check(names)}
	if m.err != nil {
		return m
	}
	width, total := size.chains*len(names), float64(size.chains)*float64(size.draws)
	need := 8*total*float64(len(names)) + max(size.workspace(), workspaceBytes*float64(budget)/MaxMonitorBytes)
	if need > float64(budget) && size.draws > 8 && total > 768 { // else a sketch is no smaller
		m.hold = max(1, min(size.half(), mostHeld/size.chains, budget/4/(8*width)))
		m.batches = max(fewestBatches/size.halves(), min(mostBatches/size.halves(), budget/4/(2*batchBytes*width)))
		m.batches = max(1, min(m.batches, size.half()))
		m.groups = max(1, min(size.chains, mostGroups, budget/64/(tallyBytes*len(names))))
	}
	sums := min(float64(width)*float64(8*m.hold+2*batchBytes*m.batches), 1<<62)
	if m.err = memory.Check("summarising the chains", int64(sums)); m.err == nil {
		m.motion, m.held = newMotion(size.chains), make([]float64, width*m.hold)
	}
	return m
}

// Exact reports whether the draws fit, so that the report will be that of [Assess].
func (m *Monitor) Exact() bool { return m.hold == m.draws }

// Add takes the next draws of every chain. values is [chain][draw][width], and each row starts
// with the values of the names. It is not kept. A block of the wrong size is an error of Report.
func (m *Monitor) Add(values []float64, draws, width int) {
	if m.err == nil && (draws < 0 || width < len(m.names) || len(values) < m.chains*draws*width || m.motion.draws+draws > m.draws) {
		m.err = fmt.Errorf("%d values, as %d more draws of width %d, do not fit %d chains with %d draws of %d names",
			len(values), draws, width, m.chains, m.draws, len(m.names))
	}
	if m.err != nil || draws == 0 {
		return
	}
	done, cores := m.motion.draws, min(runtime.GOMAXPROCS(0), 1+len(values)>>15)
	m.motion.add(values, draws, width, len(m.names))
	held := max(0, min(draws, m.hold-done))
	if held > 0 {
		newTeam(cores, 2*len(values)).share(m.chains, func(_, first, end int) {
			for chain := first; chain < end; chain++ {
				m.keep(values[chain*draws*width:][:held*width], width, chain*m.hold+done)
			}
		})
	}
	if held == draws {
		return
	}
	if m.sketches == nil {
		m.startSketches()
	}
	const run = 16 // neighbouring names, which share cache lines
	runs, groups := (len(m.names)+run-1)/run, m.groups
	each(cores, runs*groups, func(_, item int) {
		group, first := item/runs, item%runs*run
		for chain := group * m.chains / groups; chain < (group+1)*m.chains/groups; chain++ {
			for name := first; name < min(first+run, len(m.names)); name++ {
				m.sketches[name].add(column{values[(chain*draws+held)*width+name:], width}, group, chain, done+held, done+draws)
			}
		}
	})
}

// keep copies a chain's rows to a place in each name's column, a few at a time so that they stay in cache.
func (m *Monitor) keep(rows []float64, width, place int) {
	const few = 64
	for first, count := 0, len(rows)/width; first < count; first += few {
		for name := range m.names {
			from, to := rows[first*width+name:], m.column(name).values[place+first:][:min(few, count-first)]
			for i := range to {
				to[i] = from[i*width]
			}
		}
	}
}

func (m *Monitor) column(name int) column {
	return column{m.held[name*m.chains*m.hold:][:m.chains*m.hold], 1}
}

// startSketches turns the held draws into sketches.
func (m *Monitor) startSketches() {
	m.sketches = make([]sketch, len(m.names))
	workers := max(1, min(runtime.GOMAXPROCS(0), workspaceBytes/(48*m.chains*m.hold)))
	sorters, buffers := make([]sorter, workers), make([][]entry, workers)
	each(workers, len(m.names), func(worker, name int) {
		early, s := m.column(name).values, &m.sketches[name]
		s.start(m.shape, m.batches, m.groups, sorters[worker].finite(&buffers[worker], early))
		for chain := range m.chains {
			s.add(column{early[chain*m.hold:], 1}, 0, chain, 0, m.hold)
		}
	})
	m.held = nil
}

// Report gives the verdict, once all the draws have been added.
func (m *Monitor) Report(ctx context.Context, t Transitions) (Report, error) {
	if m.err != nil {
		return Report{}, m.err
	}
	if m.motion.draws < m.draws {
		return Report{}, fmt.Errorf("only %d of each chain's %d draws have been added", m.motion.draws, m.draws)
	}
	findings, err := m.findings(ctx)
	if err != nil {
		return Report{}, err
	}
	report := judge(m.names, m.shape, findings, m.motion.stuck(), t)
	report.Batched = !m.Exact()
	return report, nil
}

func (m *Monitor) findings(ctx context.Context) ([]finding, error) {
	if m.Exact() {
		return examine(ctx, m.shape, len(m.names), m.column)
	}
	findings := make([]finding, len(m.names))
	each(runtime.GOMAXPROCS(0), len(findings), func(_, name int) {
		if ctx.Err() == nil {
			findings[name] = m.sketches[name].finding()
		}
	})
	return findings, ctx.Err()
}
