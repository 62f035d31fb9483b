// Package lanes describes one step of a recursion, and runs it for many independent
// lanes, such as series or chains, on any device. All numbers are float64.
//
// A [Builder] records a step from ordinary Go code: it reads rows of streams, updates a state and writes rows.
// Go's own branches and loops run as it records, and leave no trace. These are the program's:
//
//	Select, When          a branch that each lane takes for itself
//	For, Reduce           a loop, with carried values for a recursion
//	While, UpTo           a loop whose length each lane finds, or that a table or an outer loop gives
//	Sum, Total, Contract  sums, whose order the compiler chooses
//
// It can draw [Random] numbers, and take the [Builder.Gradient] of any of this. What does not depend on a loop is
// moved out of it. Constants fold, so the zeros and ones of a model cost nothing. That assumes that 0·x is 0 and
// -∞ + x is -∞, whatever x is. A program that misuses the builder is an error that [Run] returns.
//
// [Compile] chooses a step's layout, and a [Job] runs programs forwards or backwards over lanes of any lengths.
// The CPU compiles a program to vector machine code, and CUDA to a kernel with the time loop inside. Every
// operation is rounded as IEEE 754 says, so a lane gets the same bits on any device, whatever other lanes there
// are. The one exception is the gradient of a wide program whose sum reads neighbouring elements, where the
// vector's width orders the additions.
//
// A job copies its streams to a GPU and back. [Pin] speeds that, and [Keep] leaves them on the card between jobs.
//
// The compiler is in internal/ir, whose doc.go says how to add an operation.
package lanes
