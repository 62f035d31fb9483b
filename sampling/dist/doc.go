// Package dist has probability distributions, under Stan's names and in its order of arguments.
//
// A [Family] records its log-density, tails, draws and quantiles in a lane program, where its
// parameters may be any values. A [Distribution] has fixed parameters, and works on slices, on
// any device. [Categorical], [MultiNormal], [Separable], [Ordinal] and [Wishart] take vectors or matrices.
// [InverseTransform] and [Rejection] draw from distributions of your own.
//
// Draw i depends only on the seed and i: not on how many are asked for, the threads or the device.
//
// # Adding a distribution
//
// Write one Family, and add it to the list in family.go. Formulas, Stan programs, integrals and mote draw all find it there.
// A log-density and its two tails are enough, since quantiles then search the tails, draws invert a uniform number, and gradients
// are derived. gumbel in extreme.go is a short one. Each term that does not depend on all the arguments says on which it does,
// so that Stan's ~ can drop it: see [Terms].
//
// Then give it SciPy's equivalent in testdata/generate.py and mpmath's in testdata/tails.py, and run those; a member in usual, in
// family_test.go, which has its gradients, draws and edges tested; and a row in docs/distributions.md.
package dist
