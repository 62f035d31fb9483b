// Package lanes describes one step of a recursion, and runs it for many independent
// lanes, such as series or chains, on any device. All numbers are float64.
//
// A [Builder] records a step from ordinary Go code: it reads rows of streams, updates a
// state and writes rows. Go's branches are not recorded; [Builder.Select], [Builder.When]
// and [Builder.While] take their place. It can draw [Random] numbers and take a
// [Builder.Gradient]. What does not depend on a loop is moved out of it. Constants fold,
// so the zeros and ones of a model cost nothing. That assumes that 0·x is 0 and -∞ + x
// is -∞, whatever x is. A program that misuses the builder, or whose gradient cannot be
// found, is an error that [Run] returns.
//
// A [Job] runs programs forwards or backwards over lanes of any lengths. The CPU
// compiles a program to vector machine code, and CUDA to a kernel with the time loop
// inside. Every operation is rounded as IEEE 754 says, so a lane gets the same bits on
// any device, whatever other lanes there are. The one exception is the gradient of a wide
// program whose sum reads neighbouring elements, where the vector's width orders the additions.
package lanes
