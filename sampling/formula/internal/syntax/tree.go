// Package syntax turns the text of a formula into syntax trees. It knows no function or distribution by name.
package syntax

import (
	"strconv"

	"github.com/mote/mote/sampling/internal/source"
)

// Kind is that of a [Node].
type Kind int

// The kinds of node.
const (
	Number    Kind = iota // Value
	Name                  // Text
	Call                  // the function or operator Text, of Args
	Condition             // Args[0] ? Args[1] : Args[2]
	List                  // [Args...]
	Index                 // Args[0][Args[1:]...]
	Range                 // Args[0]:Args[1] in an index; either may be nil
)

// Negation is the text of a call of unary minus.
const Negation = "-x"

// Node is an expression as it was written.
type Node struct {
	Kind   Kind
	Text   string
	Value  float64
	Args   []*Node
	At     source.Position
	Quoted bool // the name is between backquotes
}

// Walk visits the nodes in reading order.
func (n *Node) Walk(visit func(*Node)) {
	if n != nil {
		visit(n)
		for _, arg := range n.Args {
			arg.Walk(visit)
		}
	}
}

// Label names a node in a message.
func (n *Node) Label() string {
	switch n.Kind {
	case Name:
		return n.Text
	case Index:
		for n.Kind == Index {
			n = n.Args[0]
		}
		return n.Label() + "[…]"
	}
	return "the value at column " + strconv.Itoa(n.At.Column)
}

// Subscripted takes apart name or name[index]. It returns nil for any other node.
func (n *Node) Subscripted() (name, index *Node) {
	if n.Kind == Index && len(n.Args) == 2 && n.Args[1].Kind != Range {
		n, index = n.Args[0], n.Args[1]
	}
	if n.Kind != Name {
		return nil, nil
	}
	return n, index
}

// Types are the constrained types that a parameter may have, under Stan's names.
var Types = []string{
	"simplex", "ordered", "positive_ordered", "unit_vector", "sum_to_zero_vector",
	"corr_matrix", "cov_matrix", "cholesky_factor_corr", "cholesky_factor_cov",
}

// Statement is one of the types below.
type Statement any

type (
	// Param is param Lower < Name[Size] < Upper, or param Type Name[Size]. A matrix is Name[Size, Cols].
	Param struct {
		Name, Size, Cols, Lower, Upper *Node
		Type                           string // one of the [Types], or empty
		Text                           string // as it was written, less the keyword
	}
	// State is state Name[Size].
	State struct{ Name, Size *Node }
	// Definition is Name = Value. The name may have an index.
	Definition struct{ Name, Value *Node }
	// Sampling is Outcome ~ Family(…), perhaps after propose.
	Sampling struct {
		Outcome, Family *Node
		Proposed        bool
		Limits          []*Node // those of T[low, high], infinite where one is left out; or nil
	}
	// Increment is target += Value.
	Increment struct{ Value *Node }
	// Report is report Name.
	Report struct{ Name *Node }
)

// Line is the statements of one stretch of the text, such as the two of param a, b.
type Line struct {
	Statements []Statement
	From, To   int // in bytes
}
