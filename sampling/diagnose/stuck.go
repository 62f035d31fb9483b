package diagnose

// motion follows each chain until any of its values first changes.
type motion struct {
	chains []start
	draws  int
}

type start struct {
	row  uint64 // a hash of the first draw
	wait int    // draws until the first that differs from it, or 0
}

func newMotion(chains int) *motion { return &motion{chains: make([]start, chains)} }

// add takes the next draws, as [Monitor.Add] does.
func (m *motion) add(values []float64, draws, width, names int) {
	for chain := range m.chains {
		for i, c := 0, &m.chains[chain]; i < draws && c.wait == 0; i++ {
			var row uint64
			for _, x := range values[(chain*draws+i)*width:][:names] {
				row = hashed(row, x)
			}
			if m.draws+i == 0 {
				c.row = row
			} else if row != c.row {
				c.wait = m.draws + i
			}
		}
	}
	m.draws += draws
}

// stuck returns the chains that never moved, unless the others waited so long that chance explains it.
func (m *motion) stuck() (still []int) {
	const patience = 15 // mean waits, which one sound chain in three million outlasts
	waits := 0
	for chain, c := range m.chains {
		waits += c.wait
		if c.wait == 0 {
			still = append(still, chain)
		}
	}
	moved := len(m.chains) - len(still)
	if m.draws < fewestDraws || moved > len(still) && m.draws*moved < patience*waits {
		return nil
	}
	return still
}
