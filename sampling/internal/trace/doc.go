// Package trace records a program as a graph of scalars, and rolls that into the loops of a lane program.
//
// A front end runs its program once, with the data as numbers and the parameters as the inputs of a [Graph]. That is
// partial evaluation (Jones, Gomard and Sestoft, 1993): sizes, indices, calls and branches on data all vanish, and what
// remains is arithmetic with a node for each operation on each row. [Graph.Total] and [Graph.Vector] find its loops again:
//
//	simplify.go  drops what is not needed, makes long sums of accumulations, and splits the total into terms
//	classes.go   cuts the graph into small trees, and sorts those into classes of one shape
//	schedule.go  orders the classes; those that feed themselves are a recurrence, and run in rounds
//	merge.go     merges equal rows, and replaces those of a normal linear model by a few with the same moments
//	layers.go    orders the terms of grouped rows so that they need no table
//	batch.go     makes a loop of a class, and tabulates what depends only on data
//	operand.go   finds where each turn's arguments lie: at a stride, or else by a table
//	routine.go   records the loops with a lanes.Builder, which finds the gradient
//
// So the code does not grow with the data, and it does not matter whether a loop was written as one.
//
// A loop that the parameters end is a kernel: see loop.go. interval.go finds the range of a node.
//
// A program whose sizes depend on its parameters has no one graph. It is traced again at each point: see follow.go.
package trace
