// Package library has Stan's types and values, and its built-in functions, distributions and constrained types.
//
// A function is plain Go over a [Value], whose sizes are always known and whose elements are scalars of package trace.
// Those are numbers in transformed data, and nodes of a graph wherever they depend on parameters. So one definition serves
// every block, and package trace rolls what it recorded into loops. The mathematics itself is lane code that formulas share.
//
// # Adding a function
//
// Register it in the init function of its group's file:
//
//	scalar("real owens_t(real, real)", trace.Binary("owens_t", special.OwensT))   // and for each element of containers
//	define("vector softmax(vector)", func(c *Context, x []Value) Value { … })
//
// Write loops over elements in Go. Use a [trace.Kernel] for work that iterates, or that grows faster than its arguments.
// Never change an argument's elements; a result may share them.
package library
