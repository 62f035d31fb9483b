// Package graph is the model compiler's typed representation, which a front end builds and a lane program runs.
//
// A [Term] is a value of known shape. A [Graph] makes terms, and simplifies each as it is made:
//
//	term.go, graph.go   terms, and the folding of what depends only on data
//	operations.go       the functions of each element, by name
//	vectors.go          gathers, reductions and scans
//	matrices.go         functions of whole matrices, and of each row
//	steps.go            recurrences, and the linear part of a step
//	density.go          the log-densities of package dist
//	transform.go        parameters within bounds, and their Jacobians
//	tails.go            where a term would underflow, overflow or cancel; cancel.go and logs.go have the rules
//
// Finished terms are then analysed and lowered:
//
//	analysis.go         which elements are used, what is linear, and what the support demands
//	layers.go           sums over grouped rows, reordered to read each group's effect in order
//	plan.go             which vectors are stored
//	lower.go            the lane code
//
// A vector is not stored but computed an element at a time, so a statement is one loop however long its
// vectors are. Only a vector that would otherwise be computed repeatedly takes memory. Package lanes finds the gradients.
package graph
