// Package kernels is the contract between networks and the devices that run them.
//
// A [Kernel] is a value that describes one computation by its shapes, and carries a
// plain Go reference that defines the result. A [Device] compiles a list of calls to
// kernels into a [Program]. `mote devices --check` holds each device to the references.
//
// # Layout
//
// All memory is float32 words. Images are [batch][height][width][channel], and
// matrices are row-major. Indices are stored as whole float32 values. Everything that
// changes between runs, such as a learning rate, is in memory and not in a Kernel, so
// a program is compiled once.
//
// Weights that never change may stay as their file holds them: see [Stored].
//
// Operands start at multiples of 16 bytes.
//
// # Aliasing
//
// The outputs of a call overlap neither each other nor its inputs. An addend may be
// exactly the output that it is added to.
//
// # Determinism
//
// A program gives the same bits on each run on the same device.
package kernels
