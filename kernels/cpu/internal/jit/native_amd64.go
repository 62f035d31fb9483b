//go:build unix

package jit

import (
	"runtime"

	"github.com/edsrzf/mmap-go"
	"golang.org/x/sys/unix"

	"github.com/mote/mote/kernels/lanes"
)

// call runs machine code with the frame's address in DI.
func call(code *byte, frame *float64)

// compile reports false where the system forbids running new code.
func compile(p *lanes.Program, l layout) (*code, bool) {
	if l.Vector == 0 {
		return nil, false
	}
	c := translate(p, l)
	mapping, err := mmap.MapRegion(nil, len(c.bytes), mmap.COPY, mmap.ANON, 0)
	if err != nil {
		return nil, false
	}
	made := &code{layout: c.layout, constants: c.constants, fills: c.fills}
	stops := c.stops
	made.run = func(m *Machine) {
		for m.scan = nil; m.scan == nil; {
			call(&mapping[m.resume], &m.frame[0])
			if m.resume = 0; m.words[callWord] == 0 {
				break
			}
			stop := stops[m.words[callWord]-1]
			if m.words[callWord], m.resume = 0, stop.resume; stop.call.Op == lanes.OpScan {
				m.scan = stop.call
			} else {
				m.callGo(stop.call)
			}
		}
		runtime.KeepAlive(m)
	}
	runtime.AddCleanup(made, func(m mmap.MMap) { _ = m.Unmap() }, mapping)
	copy(mapping, c.bytes)
	return made, unix.Mprotect(mapping, unix.PROT_READ|unix.PROT_EXEC) == nil // never writable and executable at once
}
