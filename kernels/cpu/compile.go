package cpu

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

// compiler turns calls into the phases of a program.
type compiler struct {
	*simd.Set
	device     *Device
	program    *program
	threads    int
	pixelLists map[tiling]simd.Addr
	footprints []footprint // by phase
	err        error
	deferred   *kernels.Call // the last call, if the present one is to make it too

	// Of the present call.
	in, out, addend []simd.Addr
	stored          *kernels.Stored
	operands        footprint
	shared, private int // words of scratch memory
	turn            int // which bank it has
}

func (c *compiler) compile(call kernels.Call) {
	if c.err = call.Check(); c.err != nil {
		return
	}
	c.in, c.out, c.addend = c.addresses(call.In), c.addresses(call.Out), c.addresses(call.Addend[:])
	c.operands = c.footprint(call)
	if c.deferred != nil {
		c.operands.reads = append(c.operands.reads, c.footprint(*c.deferred).reads...)
	}
	c.stored, c.shared, c.private = call.Weights, 0, 0
	switch k := call.Kernel.(type) {
	case kernels.Conv:
		c.conv(k)
	case kernels.Linear:
		c.linear(k)
	case kernels.GroupNorm:
		c.groupNorm(k)
	case kernels.Attention:
		c.attention(k)
	case kernels.LayerNorm:
		c.layerNorm(k)
	case kernels.GEGLU:
		c.geglu(k)
	case kernels.Map:
		c.function(k)
	case kernels.Multiply:
		c.gate(k)
	case kernels.View:
		c.view(k)
	case kernels.Unfold:
		c.unfold(k)
	case kernels.Resize:
		c.resize(k)
	case kernels.Dropout:
		c.dropout(k)
	case kernels.Accumulate:
		c.binary(c.Add, k.Len, c.in[0], c.out[0])
	case kernels.Add:
		c.binary(c.Add, k.Len, c.in[0], c.in[1])
	case kernels.SiLU:
		c.unary(c.SiLU, k.Len)
	case kernels.Normal:
		c.normal(k)
	case kernels.Norm:
		c.norm(k)
	case kernels.AdamW:
		c.adamW(k)
	case kernels.Backward:
		c.backward(k, call)
	default:
		c.reference(call)
	}
	if c.shared > 0 {
		c.turn = 1 - c.turn
	}
	c.program.privateWords = max(c.program.privateWords, c.private)
}

func (c *compiler) backward(k kernels.Backward, call kernels.Call) {
	switch of := k.Of.(type) {
	case kernels.Conv:
		c.convBackward(of)
	case kernels.Linear:
		c.linearBackward(of)
	case kernels.GroupNorm:
		c.groupNormBackward(of)
	case kernels.Attention:
		c.attentionBackward(of)
	case kernels.LayerNorm:
		c.layerNormBackward(of)
	case kernels.GEGLU:
		c.gegluBackward(of)
	case kernels.SiLU:
		c.binary(c.SiLUGrad, of.Len, c.in[1], c.in[0])
	case kernels.Map:
		c.functionBackward(of)
	case kernels.Multiply:
		c.gateBackward(of)
	case kernels.Affine:
		of.Shift = 0
		if dx := c.out[0].Floats(of.Len); dx != nil {
			c.byRows(floats(c.in, call.In[:1]), dx, of.Len, 1, func(n int) kernels.Kernel { of.Len = n; return of })
		}
	case kernels.Mix:
		c.mixBackward(of, call)
	case kernels.MeanSquaredError:
		c.lossBackward(of)
	default:
		c.referenceBackward(of, call)
	}
}

func (c *compiler) addresses(spans []kernels.Span) []simd.Addr {
	addresses := make([]simd.Addr, len(spans))
	for i, s := range spans {
		if s.Len == 0 {
			continue
		}
		b, ok := s.Buffer.(*buffer)
		if !ok {
			c.err = kernels.ErrForeign
			continue
		}
		addresses[i] = b.start.Plus(s.Offset)
		c.program.operands[b] = true
	}
	return addresses
}

// alloc returns memory that lasts as long as the program, or 0 after an error.
func (c *compiler) alloc(words int) simd.Addr {
	if c.err != nil {
		return 0
	}
	b, err := c.device.alloc(words)
	if err != nil {
		c.err = err
		return 0
	}
	c.program.owned = append(c.program.owned, b)
	return b.start
}

func (c *compiler) fail(format string, args ...any) {
	c.err = cmp.Or(c.err, fmt.Errorf(format, args...))
}

// scratch is an offset into a worker's own memory.
type scratch int

// reserve returns room in each worker's memory, for the present call.
func (c *compiler) reserve(words int) scratch {
	s := scratch(c.private)
	c.private += padded(words) + simd.Slack
	return s
}

// worker is the start of one thread's scratch memory.
type worker simd.Addr

func (w worker) at(s scratch) simd.Addr { return simd.Addr(w).Plus(int(s)) }

// parallel adds a phase that may use any memory of the present call.
func (c *compiler) parallel(items int, work func(item int, w worker)) {
	c.addPhase(footprint{c.operands.reads, append(slices.Clip(c.operands.writes), c.bankInUse())}, items, work)
}

func (c *compiler) addPhase(uses footprint, items int, work func(item int, w worker)) {
	p := c.program
	added := p.threads.newPhase(items, func(item, thread int) { work(item, worker(p.private.Plus(thread*p.privateWords))) })
	added.call, added.after = p.calls, uses.needs(c.footprints)
	p.job.phases = append(p.job.phases, added)
	c.footprints = append(c.footprints, uses)
}
