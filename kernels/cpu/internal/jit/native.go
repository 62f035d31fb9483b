//go:build (amd64 || arm64) && (unix || windows)

package jit

import (
	"runtime"

	"github.com/mote/mote/internal/ir"
	"github.com/mote/mote/kernels/lanes"
)

// call runs machine code with the frame's address in its register. The code uses no stack.
// Go's signal handlers do not know its addresses, so they neither preempt nor unwind it.
//
//go:noescape
func call(code *byte, frame *float64)

// mapCode is a variable so that a test can refuse.
var mapCode = executable

// Refusal returns the error with which the system forbids running new code, if it does.
func Refusal() error {
	mapping, err := mapCode([]byte{0})
	if err == nil {
		unmap(mapping)
	}
	return err
}

// compile reports false where the system forbids running new code.
func compile(p *lanes.Program, l layout) (*code, bool) {
	if l.Vector == 0 {
		return nil, false
	}
	t := translate(p, l)
	mapping, err := mapCode(t.finish())
	if err != nil {
		return nil, false
	}
	made := &code{layout: t.layout, constants: t.constants, fills: t.fills}
	stops := t.stops
	made.run = func(m *Machine) {
		for m.scan = nil; m.scan == nil; {
			call(&mapping[m.resume], &m.frame[0])
			m.resume = 0
			if m.words[callWord] == 0 {
				break
			}
			stop := stops[m.words[callWord]-1]
			m.words[callWord], m.resume = 0, stop.resume
			switch {
			case stop.call == nil:
				m.words[pauseWord] = turnsBetweenPauses
				if m.Cancelled != nil && m.Cancelled() != nil {
					return
				}
				runtime.Gosched()
			case stop.call.Op == ir.OpScan:
				m.scan = stop.call
			default:
				m.callGo(stop.call)
			}
		}
		runtime.KeepAlive(m)
	}
	runtime.AddCleanup(made, unmap, mapping)
	return made, true
}
