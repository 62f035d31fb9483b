// Package datasets has the types in which mote holds data, and writes the results of its filters.
// It is light: each reader, with the libraries that it needs, is in a package of its own.
//
//	tables    reads a [Table] of [Series], or the [Variables] of a model
//	calendar  turns a table's dates into steps
//	chains    writes the draws of Markov chains
//	imageset  reads or downloads [Images] to train on
//	arrays    reads and writes [Examples] that are points, series or fields
//	pictures  moves images between tensors and files
//
// No type here is safe for concurrent use, except to read [Images].
package datasets
