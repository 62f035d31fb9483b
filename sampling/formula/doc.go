// Package formula compiles a few lines of text into a log-density, an integrand or a state-space
// model, as lane code that can be differentiated. docs/formulas.md describes the language.
//
// [Parse] checks a model's syntax and names. [Formula.Bind] gives it data: that settles every
// size, checks the data against its distributions, and computes whatever depends only on data.
// The result, a [Model], records itself in any number of programs. [ParseExpression] does the
// same for a lone expression, and [Formula.BindDynamics] for a state-space model.
//
// # The compiler
//
//	parse      internal/syntax     text to syntax trees
//	resolve    resolve.go          names and counts of arguments; timeline.go and schedule.go order a model's steps
//	bind       model.go            statements to terms, with the data; bind.go has expressions, and checks shapes
//	simplify   ../internal/graph   the typed graph, which folds data and rewrites tails as each term is made
//	lower      ../internal/graph   terms to lane code
//
// recurrence.go binds series, draws.go random values, and marginal.go the exact likelihood of a model with states.
//
// Only the first three know this language. To add a function of each element, add a line to graph's Operations, and for
// one of whole vectors, to vectorFunctions. A distribution of one number that package dist names needs nothing here.
package formula
