// Package dist has probability distributions, under Stan's names and in its order of arguments.
//
// A [Family] records its log-density, draws and quantiles in a lane program, where its
// parameters may be any values. A [Distribution] has fixed parameters, and works on slices, on
// any device. [Categorical] and [MultiNormal] take vectors. [InverseTransform] and [Rejection]
// draw from distributions of your own.
//
// Draw i depends only on the seed and i: not on how many are asked for, the threads or the device.
package dist
