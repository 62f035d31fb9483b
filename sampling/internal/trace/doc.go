// Package trace records a program as a graph of scalars, and rolls that into the loops of a lane program.
package trace
