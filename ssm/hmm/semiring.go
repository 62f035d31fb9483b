package hmm

import (
	"math"

	"github.com/mote/mote/internal/hidden"
	"github.com/mote/mote/kernels/lanes"
)

// semiring is the arithmetic that a recursion runs in. Each recursion is written once, over all three.
type semiring = hidden.Semiring

const scaled, logarithmic, maxPlus = hidden.Scaled, hidden.Logarithmic, hidden.MaxPlus

// Holding scaled numbers at least at faint is harmless while every predicted probability is zero or above trusted.
// A series in which one is not runs again in logarithms.
const faint, trusted = hidden.Faint, 1e-80

var impossible = math.Inf(-1)

// fromLogs returns log-likelihoods as an [Emission] must.
func (p *program) fromLogs(logs lanes.Array) (lanes.Array, lanes.Value) {
	shift := p.Finite(p.Over(logs.Cols, lanes.Largest, logs.Get))
	return p.Vector(logs.Cols, func(j lanes.Index) lanes.Value {
		relative := p.Sub(logs.Get(j), shift)
		if p.semiring != scaled {
			return relative
		}
		return p.Select(p.Equals(logs.Get(j), impossible), p.Zero(), p.Max(p.Exp(relative), p.Const(faint)))
	}), shift
}
