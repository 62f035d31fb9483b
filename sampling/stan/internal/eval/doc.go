// Package eval checks the names and types of a Stan program, and runs it on the scalars of package trace.
//
// Checking turns each expression and statement into a Go function of a [Run]:
//
//	program.go     the blocks, and the scopes of names
//	expression.go  literals, variables and operators
//	call.go        built-in functions and the user's
//	index.go       indices, in expressions and on the left of =
//	statement.go   statements; density.go has ~ and truncation, and halt.go has fatal_error
//	loop.go        loops, which are unrolled or rolled; series.go rewrites one that keeps its terms
//	variable.go    declarations, with their sizes and constraints; values.go reads and lists their elements
//
// One run serves every purpose. On data it computes numbers, and on parameters it records a graph. Where the parameters
// decide a branch, it takes both sides, and an assignment keeps the old value where its side is not active: see run.go.
package eval
