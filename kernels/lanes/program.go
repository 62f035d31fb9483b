package lanes

import "github.com/mote/mote/internal/ir"

// Program is a finished step, with its models. It is safe for concurrent use.
//
// Err returns the first mistake in it, Cost about the most instructions that a step runs, Len the length of its code,
// and String that code. Its fields must not be changed. A job may need these: Slots says how it uses each stream, State has
// an element for each word of a lane's state, Initial has each model's first state, and Memory is the words of a lane.
type Program struct {
	*compiled
	loaders []func(model int) bool // of the tables and first states
}

type compiled = ir.Program

// Slot is how a program uses a stream.
type Slot = ir.Slot

// Reload asks again for every parameter and first state, which spares compiling a program
// for each new model. It reports false if a number that was folded into the code has
// changed; the program is then of no use. No job may be running it.
func (p *Program) Reload() bool {
	for model := range p.Tables {
		for _, load := range p.loaders {
			if !load(model) {
				return false
			}
		}
		if !p.FoldsHold(model) {
			return false
		}
	}
	return true
}
