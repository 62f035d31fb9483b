// Package stan runs programs in the Stan language, with no C++ compiler.
//
// [Load] or [Parse] checks a program, and [Program.Bind] specialises it on its data. The [Model] is a density for
// package mcmc, on any device. docs/stan.md says what is left out.
//
//	internal/syntax          the scanner and the parser
//	internal/eval            checks names and types, and runs the blocks
//	internal/library         the built-in functions, distributions and constrained types
//	sampling/internal/trace  rolls what a run recorded into the loops of a lane program
package stan
