package main

// elementwise stores f of the named inputs in Y.
func elementwise(f func(g gen, in []Vec) Vec, inputs ...string) func(gen) {
	return func(g gen) {
		g.eachVector(g.Arg("Len"), func(offset Int) {
			var in []Vec
			for _, name := range inputs {
				in = append(in, g.Load(g.at(name, offset)))
			}
			y := f(g, in)
			g.StoreLimited(g.at("Y", offset), y)
		})
	}
}

var (
	add      = elementwise(func(g gen, in []Vec) Vec { return g.Do(Add, in[0], in[1]) }, "X", "Z")
	silu     = elementwise(func(g gen, in []Vec) Vec { return g.silu(in[0]) }, "X")
	siluGrad = elementwise(func(g gen, in []Vec) Vec { return g.Do(Mul, g.siluSlope(in[0]), in[1]) }, "X", "Z")
)

func adamW(g gen) {
	clip, rate1, rate2, epsilon := g.FloatArg("ClipFactor"), g.FloatArg("Rate1"), g.FloatArg("Rate2"), g.FloatArg("Epsilon")
	stepSize, correction := g.FloatArg("StepSize"), g.FloatArg("Correction")
	shrink, averageRate := g.FloatArg("Shrink"), g.FloatArg("AverageRate")
	g.eachVector(g.Arg("Len"), func(offset Int) {
		approach := func(arg string, goal, rate Vec) Vec {
			at := g.at(arg, offset)
			v := g.Load(at)
			g.AddProduct(v, rate, g.Do(Sub, goal, v))
			g.StoreLimited(at, v)
			return v
		}
		gradient := g.Do(Mul, clip, g.Load(g.at("Gradient", offset)))
		first := approach("First", gradient, rate1)
		g.MulAdd(gradient, gradient, g.Const(1e-32)) // far below epsilon², and it keeps slow subnormals out
		spread := g.Sqrt(approach("Second", gradient, rate2))
		g.MulAdd(spread, correction, epsilon)
		at := g.at("Weights", offset)
		weights := g.Do(Sub, g.Do(Mul, shrink, g.Load(at)), g.Do(Div, g.Do(Mul, stepSize, first), spread))
		g.StoreLimited(at, weights)
		approach("Average", weights, averageRate)
	})
}
