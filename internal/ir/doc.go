// Package ir is the compiler of lane programs. Only the lanes package, the devices and their tests use it.
//
// A lanes.Builder records a step in an [Emitter], as a tree of loops. Each of the [Passes] replays that tree into a new one:
//
//	differentiate  reverse mode: turns the code between OpWatch and OpDerive into a forward and a reverse sweep
//	vectorise      cuts independent loops into vectors, and turns sums into carried values
//	unroll         writes out the short loops of a gradient
//
// The emitter folds constants, merges equal values, hoists them out of loops and forwards stores to loads, so every pass
// gets that too. [Emitter.Finish] flattens the tree and prunes it. A device takes the lines: the JIT schedules them and
// gives them registers, and CUDA places their memory and prints them. lanes.Builder.Dump lists the program after each pass, and [Lane] is the
// reference interpreter that tests compare each pass and each device with.
//
// # Adding an operation
//
// Most need no new instruction. Write a method of lanes.Builder from the others, as Exp is in lanes/functions.go. If it
// works on bits, or a formula for its derivative is better than that of its steps, return its Primitive.
//
// An instruction must give the same bits on every device. To add one, following OpSqrt:
//
//  1. instruction.go: list it between OpAdd and OpSelect, name it in ops, and define it in [Instruction.Evaluate].
//     Folding and both interpreters now have it.
//  2. adjoint.go: give its derivative in rule.apply. If that is zero, list it beside OpFloor in activity.go instead.
//  3. kernels/lanes/arithmetic.go: add the builder's method.
//  4. kernels/cpu/internal/jit: add its opcodes to x86Ops and neonOps, and its time to latencies. An immediate byte goes
//     in x86.compute, as OpFloor's does. If its two arguments may be swapped, say so in commutes.
//  5. kernels/cuda/internal/source/lanes.go: add its C++ to expressions.
//  6. internal/conformance/lanes_programs.go: add it to the mix in randomProgram, which every device must then pass.
//     Add it to the JIT's TestEveryOperationOnAwkwardNumbers too.
//
// go test ./kernels/cpu ./kernels/cpu/internal/jit then checks the interpreter and this machine's code. make test-arm and
// make test-gpu check the rest.
package ir
