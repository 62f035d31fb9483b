package jit

import "github.com/mote/mote/internal/ir"

// Where the lanes, or the turns of a loop that run together, outnumber a register's, each
// line is split into parts. The parts are independent, so they fill a processor's pipes where
// one narrow vector would wait for itself. A value that is alike in all has one part.

// node is one register's part of an instruction. Its Args are nodes.
type node struct {
	*ir.Instruction
	route       *route
	Op          ir.Op
	part, arity uint8
	varies      bool  // between lanes or turns
	lazy        bool  // it is a read that can be left to its uses
	fused       bool  // into the line that uses it
	inner       ir.Op // that is fused into it, and takes its last two arguments
	Args        [4]int32
}

func (n *node) Inputs() []int32 { return n.Args[:n.arity] }
func (n *node) Via() int32      { return n.Args[n.arity-1] }

// partOf returns a part of the one argument of a node that takes them all.
func (n *node) partOf(part int) int32 { return n.Args[min(part, int(n.arity)-1)] }

// turnsTogether returns how many turns of a loop run at once.
func (l *layout) turnsTogether(loop *ir.Instruction) int {
	const fewest = 4
	switch together := max(l.width, fewest); {
	case loop.Op != ir.OpAcross || l.Lanes > 1:
		return 1
	case loop.N%together == 0:
		return together
	case loop.N < line:
		return loop.N
	}
	return 1
}

// split returns a program's nodes.
func (l *layout) split(code []ir.Instruction, routes []*route) []node {
	together, depth, along := l.Lanes, 0, nowhere // along is the depth of the loop whose turns run together
	nodes, first := make([]node, 0, len(code)*max(l.Lanes/l.width, 1)), make([]int32, len(code))
	partOf := func(arg ir.Value, part int) int32 {
		if nodes[first[arg]].varies {
			return first[arg] + int32(part)
		}
		return first[arg]
	}
	for i := range code {
		in, parts := &code[i], (together+l.width-1)/l.width
		args := in.Inputs()
		n := node{Instruction: in, Op: in.Op, arity: uint8(len(args)), varies: together > 1 && l.variesOfItself(in, along)}
		if in.Op == ir.OpParam || in.Op == ir.OpLoad { // so far, if it is one operand
			n.lazy = in.At.Indirect == 0 && (along == nowhere || in.At.Strides[along] == 0 || in.At.Strides[along] == 1)
		}
		n.route = routes[i]
		if n.route != nil {
			switch n.lazy = false; {
			case in.Op == ir.OpRead || in.Op == ir.OpWrite:
				continue
			case in.Op == ir.OpLookup: // is now the number of its row
				n.Op = ir.OpFloor
			case n.route.row.Op == ir.OpLookup:
				args, n.arity = []ir.Value{ir.Value(n.route.line)}, 1
			}
		}
		for j, arg := range args {
			n.Args[j], n.varies = first[arg], n.varies || nodes[first[arg]].varies
		}
		if n.varies && (in.Op.Opens() || n.Op == ir.OpLookup) { // one node takes all the parts
			for part := range parts {
				n.Args[part] = partOf(args[0], part)
			}
			n.arity, n.varies = uint8(parts), false
		}
		first[i], nodes = int32(len(nodes)), append(nodes, n)
		for part := 1; n.varies && part < parts; part++ {
			for j, arg := range args {
				n.Args[j] = partOf(arg, part)
			}
			n.part = uint8(part)
			nodes = append(nodes, n)
		}
		if in.Op.Opens() {
			if turns := l.turnsTogether(in); turns > 1 {
				together, along = turns, depth
			}
			depth++
		} else if in.Op == ir.OpEnd {
			depth--
			if depth == along {
				together, along = l.Lanes, nowhere
			}
		}
	}
	return nodes
}

// variesOfItself reports whether a line needs all its parts, whatever its arguments are.
func (l *layout) variesOfItself(in *ir.Instruction, along int) bool {
	switch in.Op {
	case ir.OpParam, ir.OpLoad:
		if along == nowhere {
			return in.Op == ir.OpLoad || !l.shared
		}
		return in.At.Strides[along] != 0
	case ir.OpCount:
		return in.N == along
	case ir.OpStore, ir.OpCarry, ir.OpMember, ir.OpGather, ir.OpScatter, ir.OpAdvance:
		return true
	}
	return false
}
