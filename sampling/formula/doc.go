// Package formula compiles a few lines of text into a log-density or an integrand, as a lane
// program that can be differentiated. docs/formulas.md describes the language.
//
// [Parse] checks a model's syntax and names. [Formula.Bind] gives it data: that settles every
// size, checks the data against its distributions, and computes whatever depends only on data.
// The result, a [Model], records itself in any number of programs. [ParseExpression] does the
// same for a lone expression, and [Formula.BindDynamics] for a state-space model.
//
// A vector is not stored but computed an element at a time, so a statement is one loop however
// long its vectors are. Only a vector that would otherwise be computed repeatedly takes memory.
package formula
