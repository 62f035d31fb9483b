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

// function returns ways to emit its value and its slope, which share their first steps.
type function func(g gen, x Vec) (value, slope func() Vec)

func activation(f function) func(gen) {
	return elementwise(func(g gen, in []Vec) Vec {
		value, _ := f(g, in[0])
		return value()
	}, "X")
}

func activationGrad(f function) func(gen) {
	return elementwise(func(g gen, in []Vec) Vec {
		_, slope := f(g, in[0])
		return g.Do(Mul, slope(), in[1])
	}, "X", "Z")
}

func dropout(g gen) {
	scale, mask, first, second, kept := g.FloatArg("Scale"), g.FloatArg("Mask"), g.FloatArg("First"), g.FloatArg("Second"), g.FloatArg("Kept")
	counter := g.Load(Mem{Base: g.Var(g.Arg("Counters"))})
	stir := func(v Vec, shift uint32, factor Vec) Vec {
		return g.Do(WordMul, g.Do(WordXor, v, g.Do(WordShiftRight, v, g.word(shift))), factor)
	}
	elementwise(func(g gen, in []Vec) Vec {
		hash := stir(g.Do(WordXor, stir(counter, 16, first), mask), 15, second)
		g.Update(WordAdd, counter, g.word(uint32(g.Lanes)))
		// The sum carries into bit 24 just where the hash reaches the threshold.
		stays := g.Do(WordShiftRight, g.Do(WordAdd, g.Do(WordShiftRight, hash, g.word(8)), kept), g.word(24))
		return g.Do(WordMul, g.Do(Mul, in[0], scale), stays)
	}, "X")(g)
}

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
		gradient = g.MulAdd(gradient, gradient, g.Const(1e-32)) // far below epsilon², and it keeps slow subnormals out
		spread := g.Sqrt(approach("Second", gradient, rate2))
		spread = g.MulAdd(spread, correction, epsilon)
		at := g.at("Weights", offset)
		weights := g.Do(Sub, g.Do(Mul, shrink, g.Load(at)), g.Do(Div, g.Do(Mul, stepSize, first), spread))
		g.StoreLimited(at, weights)
		approach("Average", weights, averageRate)
	})
}
