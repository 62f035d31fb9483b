// Package syntax reads the text of a Stan program, as the Stan Reference Manual 2.39 gives its grammar ("Language Syntax").
// It also reads the arrays, comments and assignments of older versions.
package syntax

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mote/mote/sampling/internal/source"
)

// Place is where something stands, in the program's file or one that it includes.
type Place struct {
	File string
	source.Position
}

// Errorf returns a [*source.Error].
func (p Place) Errorf(format string, args ...any) error {
	return &source.Error{Name: p.File, Line: p.Line, Column: p.Column, Message: fmt.Sprintf(format, args...)}
}

// Failf panics with an error that [Catch] takes.
func (p Place) Failf(format string, args ...any) { panic(p.Errorf(format, args...)) }

// Catch ends the panic of a [Place.Failf], and sets the error. It must be deferred.
func Catch(err *error) {
	switch fault := recover().(type) {
	case nil:
	case *source.Error:
		*err = fault
	default:
		panic(fault)
	}
}

// Block is one of a program's blocks.
type Block int

// The blocks, in their order.
const (
	Functions Block = iota
	Data
	TransformedData
	Parameters
	TransformedParameters
	Model
	GeneratedQuantities
	Blocks // how many there are
)

var blockNames = [Blocks]string{
	"functions", "data", "transformed data", "parameters", "transformed parameters", "model", "generated quantities",
}

func (b Block) String() string { return blockNames[b] }

// Program is a whole text.
type Program struct {
	Functions []*Function
	Blocks    [Blocks][]*Statement
}

// Function is a definition, or without a body a forward declaration.
type Function struct {
	Place
	Name       string
	Result     *Type
	Parameters []*Statement // declarations
	Body       *Statement
}

// Type is a type as it is declared. In a function's signature it has no sizes, and its Dims are nil.
type Type struct {
	Place
	Keyword     string
	Dims, Sizes []*Expression          // of the array, and of its items
	Bounds      map[string]*Expression // lower, upper, offset and multiplier
	Fields      []*Type                // of a tuple
}

// StatementKind says which fields of a statement are set.
type StatementKind int

// The statements.
const (
	Declare StatementKind = iota // Type Name, or Type Name = Args[0]
	Assign                       // Args[0] Name Args[1], where Name is = or such as +=
	Tilde                        // Args[0] ~ Args[1], and perhaps T[Args[2], Args[3]], of which either may be nil
	Do                           // Args[0], which is a call
	If                           // if (Args[0]) Body[0], and perhaps else Body[1]
	While                        // while (Args[0]) Body[0]
	For                          // for (Name in Args[0]) Body[0], or in Args[0]:Args[1]
	Group                        // { Body }
	Jump                         // Name is break, continue or return, which may have Args[0]
)

// Statement is a statement or a declaration.
type Statement struct {
	Place
	Kind StatementKind
	Name string
	Type *Type
	Args []*Expression
	Body []*Statement
}

// ExpressionKind says what an expression's text and args are.
type ExpressionKind int

// The expressions.
const (
	Name     ExpressionKind = iota
	Int                     // Text
	Real                    // Text
	String                  // Text, without its quotes
	Call                    // Text(Args)
	Operator                // Text is the symbol, with one, two or for ? three Args
	Index                   // Args[0][Args[1:]]
	Range                   // Args[0]:Args[1] as an index, of which either may be nil
	Field                   // Args[0].Text
	Array                   // {Args}
	Row                     // [Args]
	Tuple                   // (Args)
)

// Expression is a node of a tree.
type Expression struct {
	Place
	Kind ExpressionKind
	Text string
	Args []*Expression
}

// Walk visits some statements, and all the statements and expressions in them and in their types.
func Walk(statements []*Statement, statement func(*Statement), expression func(*Expression)) {
	for _, s := range statements {
		statement(s)
		walkType(s.Type, expression)
		walkExpressions(s.Args, expression)
		Walk(s.Body, statement, expression)
	}
}

func walkType(t *Type, visit func(*Expression)) {
	if t == nil {
		return
	}
	walkExpressions(slices.Concat(t.Dims, t.Sizes, slices.Collect(maps.Values(t.Bounds))), visit)
	for _, field := range t.Fields {
		walkType(field, visit)
	}
}

func walkExpressions(list []*Expression, visit func(*Expression)) {
	for _, e := range list {
		if e != nil {
			visit(e)
			walkExpressions(e.Args, visit)
		}
	}
}
