package diagnose

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gorgonia.org/tensor"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/parallel"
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
// A caller that has its draws needs no Monitor: [Assess] makes no second copy.
type Monitor struct {
	shape
	names    []string
	motion   *motion
	held     []float64 // [chain][draw][name], of each chain's first draws
	hold     int       // how many those are
	columns  *columns  // in place of held, if they are all held and nobody wants them
	batches  int       // of a half, in a sketch
	sketches []*sketch // by name, once more draws have come than are held
	err      error
}

// NewMonitor returns a monitor of a run with this many chains, and draws in each.
func NewMonitor(names []string, chains, draws int) *Monitor {
	return newMonitor(names, shape{chains, draws}, MaxMonitorBytes)
}

// NewKeeper returns a monitor that holds every draw, however many. It is always exact.
func NewKeeper(names []string, chains, draws int) *Monitor {
	return newMonitor(names, shape{chains, draws}, math.MaxInt)
}

func newMonitor(names []string, size shape, budget int) *Monitor {
	m := &Monitor{shape: size, names: names, hold: size.draws, err: size.check(names)}
	if m.err != nil {
		return m
	}
	width, total := size.chains*len(names), float64(size.chains)*float64(size.draws)
	need := 8*total*float64(len(names)) + max(size.workspace(), workspaceBytes*min(float64(budget)/MaxMonitorBytes, 1))
	// A sketch takes 8 words for a chain and 768 for a name. Its early draws and its batches each get a quarter of the budget.
	if need > float64(budget) && size.draws > 8 && total > 768 {
		m.hold = max(1, min(size.half(), mostHeld/size.chains, budget/4/(8*width)))
		m.batches = max(fewestBatches/size.halves(), min(mostBatches/size.halves(), budget/4/(2*batchBytes*width)))
		m.batches = max(1, min(m.batches, size.half()))
	}
	sums := min(float64(width)*float64(8*m.hold+2*batchBytes*m.batches), 1<<62)
	m.err = memory.Check("keeping the draws", int64(sums))
	if m.err != nil {
		return m
	}
	m.motion = newMotion(size.chains)
	if m.Exact() && budget < math.MaxInt && len(names) > 1 {
		m.columns = &columns{shape: size, values: make([][]float64, len(names))}
	} else {
		m.held, m.err = memory.Reuse("keeping the draws", nil, width*m.hold)
	}
	return m
}

// Err returns the first error so far, which [Monitor.Report] also would.
func (m *Monitor) Err() error { return m.err }

// Draws returns those of an exact monitor that has been given them all, as float64 [chain,draw,name].
func (m *Monitor) Draws() *tensor.Dense {
	values := m.held
	if m.columns != nil {
		values = m.columns.rows()
	}
	return tensor.New(tensor.WithShape(m.chains, m.draws, len(m.names)), tensor.WithBacking(values))
}

// Exact reports whether the draws fit, so that the report will be that of [Assess].
func (m *Monitor) Exact() bool { return m.hold == m.draws }

// Add takes the next draws of every chain. values is [chain][draw][width], and each row starts
// with the values of the names. It is not kept. A block of the wrong size is an error of Report.
func (m *Monitor) Add(values []float64, draws, width int) {
	malformed := draws < 0 || width < len(m.names) || len(values) < m.chains*draws*width
	if m.err == nil && (malformed || m.motion.draws+draws > m.draws) {
		m.err = fmt.Errorf("%d values, as %d more draws of width %d, do not fit %d chains with %d draws of %d names",
			len(values), draws, width, m.chains, m.draws, len(m.names))
	}
	if m.err != nil || draws == 0 {
		return
	}
	done, names := m.motion.draws, len(m.names)
	m.motion.add(values, draws, width, names)
	if m.columns != nil {
		m.err = m.columns.add(values, done, draws, width)
		return
	}
	held := max(0, min(draws, m.hold-done))
	parallel.Spans(m.chains*held, names, func(from, to int) {
		for i := from; i < to; i++ {
			chain, draw := i/held, i%held
			copy(m.held[(chain*m.hold+done+draw)*names:][:names], values[(chain*draws+draw)*width:])
		}
	})
	if held == draws {
		return
	}
	if m.sketches == nil {
		m.startSketches()
	}
	// A core takes neighbouring names, which share cache lines.
	workers := min(parallel.Threads(), names)
	parallel.Each(workers, func(worker int) {
		for chain := range m.chains {
			for name := worker * names / workers; name < (worker+1)*names/workers; name++ {
				m.sketches[name].add(column{values[(chain*draws+held)*width+name:], width}, chain, done+held, done+draws)
			}
		}
	})
}

// startSketches turns the held draws into sketches.
func (m *Monitor) startSketches() {
	names := len(m.names)
	m.sketches = make([]*sketch, names)
	workers := max(1, min(parallel.Threads(), int(workspaceBytes/shape{m.chains, m.hold}.workspace())))
	parallel.Each(workers, func(worker int) {
		for name := worker; name < names; name += workers {
			var early []float64
			for row := range slices.Chunk(m.held, names) {
				if numeric.Finite(row[name]) {
					early = append(early, row[name])
				}
			}
			m.sketches[name] = newSketch(m.shape, m.batches, early)
			for chain := range m.chains {
				m.sketches[name].add(column{m.held[chain*m.hold*names+name:], names}, chain, 0, m.hold)
			}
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
	if m.columns != nil {
		return examine(ctx, m.shape, m.columns.originals, m.columns.column)
	} else if names := len(m.names); m.Exact() {
		originals := proposeOriginals(m.held, names, names)
		confirmOriginals(originals, m.held, names)
		return examine(ctx, m.shape, originals, func(name int) column { return column{m.held[name:], names} })
	}
	findings := make([]finding, len(m.names))
	parallel.Each(len(findings), func(name int) { findings[name] = m.sketches[name].finding() })
	return findings, ctx.Err()
}
