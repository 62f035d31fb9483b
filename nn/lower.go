package nn

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/mote/mote/kernels"
)

// slot is a tensor of a plan.
type slot struct {
	length int
	offset int
	fixed  bool // its offset is given, and it outlives the run
	kept   bool // the caller reads it after the run
}

// step is a call whose operands have no memory yet. A nil slot is an absent operand.
type step struct {
	kernel  kernels.Kernel
	in, out []*slot
	addend  [kernels.MaxAddends]*slot
	weights *kernels.Stored // in place of an input
	forNext bool            // see [kernels.Call.ForNext]
	node    int64           // the number of the node that it computes
}

// lowered is a graph as a list of steps.
type lowered struct {
	steps  []*step
	slots  map[*gorgonia.Node]*slot
	inputs gorgonia.Nodes
	node   int64 // the number of the latest
}

// lower lists the steps that compute the roots.
func (g *Graph) lower(roots gorgonia.Nodes) (*lowered, error) {
	l := &lowered{slots: map[*gorgonia.Node]*slot{}}
	packed := map[*gorgonia.Node]*step{}
	for _, node := range oldestFirst(walk(roots, g.children)) {
		l.node = node.ID()
		children := g.children(node)
		result := &slot{length: node.Shape().TotalSize()}
		l.slots[node] = result
		switch op := node.Op().(type) {
		case nil:
			l.inputs = append(l.inputs, node)
		case *stopOp:
			l.slots[node] = l.slots[children[0]]
		case *partOp:
			packed[children[0]].out[op.output] = result
		case *kernelOp:
			in, out := op.kernel.Operands()
			s := l.add(op.kernel, make([]*slot, len(in)), make([]*slot, len(out))...)
			for child, i := range op.present() {
				s.in[i] = l.slots[children[child]]
			}
			if _, ok := op.kernel.(kernels.Backward); ok {
				packed[node] = s
			} else {
				s.out[0] = result
			}
		default:
			if !isBuiltInAdd(node) {
				return nil, fmt.Errorf("no kernel computes the op %v", op)
			}
			l.add(kernels.Add{Len: result.length}, []*slot{l.slots[children[0]], l.slots[children[1]]}, result)
		}
	}
	for _, root := range roots {
		l.slots[root].kept = true
	}
	l.fuseAdds()
	return l, nil
}

func (l *lowered) add(k kernels.Kernel, in []*slot, out ...*slot) *step {
	s := &step{kernel: k, in: in, out: out, node: l.node}
	l.steps = append(l.steps, s)
	return s
}

func (l *lowered) copy(dst, src *slot) {
	l.add(kernels.Affine{Len: src.length, Scale: 1}, []*slot{src}, dst)
}

// uses counts the reads of each slot.
func (l *lowered) uses() map[*slot]int {
	uses := map[*slot]int{}
	for _, s := range l.steps {
		for _, operand := range slices.Concat(s.in, s.addend[:]) {
			uses[operand]++
		}
	}
	return uses
}

// markForNext marks each group norm that only the next step reads, if one image of it fits a device's cache.
func (l *lowered) markForNext(cache int) {
	uses := l.uses()
	for i := 1; i < len(l.steps); i++ {
		s, next := l.steps[i-1], l.steps[i]
		if k, ok := s.kernel.(kernels.GroupNorm); ok && k.Pixels*k.Channels.Total() <= cache {
			y := s.out[0]
			s.forNext = uses[y] == 1 && !y.kept && slices.Contains(next.in, y)
		}
	}
}

// fuseAdds folds each addition into the kernel that makes its later operand, where
// that kernel takes an addend and nothing else needs the operand.
func (l *lowered) fuseAdds() {
	type origin struct{ step, output int } // steps count from 1, so an input's origin is zero
	origins, uses := map[*slot]origin{}, l.uses()
	var steps []*step
	for _, s := range l.steps {
		if _, ok := s.kernel.(kernels.Add); ok {
			early, late := s.in[0], s.in[1]
			if origins[early].step > origins[late].step {
				early, late = late, early
			}
			if o := origins[late]; o.step > origins[early].step && uses[late] == 1 && !late.kept {
				if maker := steps[o.step-1]; o.output < kernels.Addends(maker.kernel) && maker.addend[o.output] == nil {
					maker.out[o.output], maker.addend[o.output], origins[s.out[0]] = s.out[0], early, o
					continue
				}
			}
		}
		steps = append(steps, s)
		for i, result := range s.out {
			origins[result] = origin{len(steps), i}
		}
	}
	l.steps = steps
}

// calls binds the steps to memory, once their slots have offsets.
func (l *lowered) calls(memory kernels.Span) []kernels.Call {
	spans := func(slots []*slot) []kernels.Span {
		spans := make([]kernels.Span, len(slots))
		for i, s := range slots {
			if s != nil {
				spans[i] = memory.Slice(s.offset, s.length)
			}
		}
		return spans
	}
	calls := make([]kernels.Call, len(l.steps))
	for i, s := range l.steps {
		calls[i] = kernels.Call{Kernel: s.kernel, In: spans(s.in), Out: spans(s.out), Weights: s.weights, ForNext: s.forNext}
		copy(calls[i].Addend[:], spans(s.addend[:]))
		for output, result := range s.out {
			if result != nil && !result.fixed && !result.kept {
				calls[i].Transient = append(calls[i].Transient, output)
			}
		}
	}
	return calls
}
