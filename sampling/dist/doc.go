// Package dist has probability distributions, under Stan's names and in its order of arguments.
//
// A [Family] records its log-density, draws and quantiles in a lane program, where its
// parameters may be any values. A [Distribution] has fixed parameters, and works on slices, on
// any device. [Categorical] and [MultiNormal] take vectors. [InverseTransform] and [Rejection]
// draw from distributions of your own.
//
// Draw i depends only on the seed and i: not on how many are asked for, the threads or the device.
//
// # Adding a distribution
//
// Write one Family, and add it to the list in family.go. Formulas, integrals and mote draw all find it there.
// A log-density and a quantile are enough, since draws then invert a uniform number, and gradients are derived:
//
//	var gumbel = &Family{
//		Name: "gumbel", Parameters: []string{"location", "scale"}, domains: []domain{anyNumber, scale}, support: anyNumber,
//		kernel: func(c calc, x value, p []value, base value) value {
//			z := c.standard(x, p)
//			return c.Sub(c.unscaled(base, 0, p), c.Add(z, c.Exp(c.Neg(z))))
//		},
//		quantile: func(c calc, u value, p []value) value { return c.placed(c.Neg(c.Log(c.Neg(c.Log(u)))), p) },
//	}
//
// Then give it SciPy's equivalent in testdata/generate.py and run that; a member in usual, in family_test.go, which has
// its gradients, draws and edges tested; and a row in docs/distributions.md.
package dist
