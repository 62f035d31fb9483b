package main

// These primitives take one row at a time, with its columns across the lanes.

// alongRows runs the body for each row, and moves the named arguments on by a stride.
// An absent one stays absent.
func (g gen) alongRows(stride string, moved []string, body func()) {
	g.Repeat(g.Arg("Rows"), func() {
		body()
		for _, arg := range moved {
			g.If(g.Arg(arg), 0, func() { g.Inc(g.Arg(arg), g.Arg(stride)) })
		}
	})
}

// mean gives every lane the sum of all the lanes, times PerColumn.
func (g gen) mean(sum Vec) Vec {
	for width := 1; width < g.Lanes; width *= 2 {
		low, high := g.Zip(sum, g.Copy(sum))
		sum = g.Do(Add, low, high)
	}
	return g.Do(Mul, sum, g.FloatArg("PerColumn"))
}

// rowMoments returns the mean of the row at X and the inverse of its deviation. It
// shows each centred vector, with zeros past the row's end, to also.
func (g gen) rowMoments(also func(column Int, centred Vec)) (mean, inverse Vec) {
	sum := g.Zero()
	g.eachVector(g.Arg("Cols"), func(column Int) { g.Update(Add, sum, g.Limited(g.Load(g.at("X", column)))) })
	mean, squares := g.mean(sum), g.Zero()
	g.eachVector(g.Arg("Cols"), func(column Int) {
		centred := g.Limited(g.Do(Sub, g.Load(g.at("X", column)), mean))
		g.AddProduct(squares, centred, centred)
		also(column, centred)
	})
	return mean, g.Do(Div, g.Const(1), g.Sqrt(g.Do(Add, g.mean(squares), g.FloatArg("Epsilon"))))
}

func (g gen) normalised(column Int, mean, inverse Vec) Vec {
	return g.Do(Mul, g.Do(Sub, g.Load(g.at("X", column)), mean), inverse)
}

func layerNorm(g gen) {
	g.alongRows("Row", []string{"X", "Y"}, func() {
		mean, inverse := g.rowMoments(func(Int, Vec) {})
		g.eachVector(g.Arg("Cols"), func(column Int) {
			y := g.normalised(column, mean, inverse)
			y = g.MulAdd(y, g.Load(g.at("Gain", column)), g.Load(g.at("Bias", column)))
			g.StoreLimited(g.at("Y", column), y)
		})
	})
}

func layerNormGrad(g gen) {
	g.alongRows("Row", []string{"X", "Dy", "Dx", "Addend"}, func() {
		sum, products := g.Zero(), g.Zero()
		mean, inverse := g.rowMoments(func(column Int, centred Vec) {
			d := g.Limited(g.Do(Mul, g.Load(g.at("Dy", column)), g.Load(g.at("Gain", column))))
			g.Update(Add, sum, d)
			g.AddProduct(products, d, centred)
		})
		level, slope := g.mean(sum), g.Do(Mul, g.mean(products), inverse)
		g.eachVector(g.Arg("Cols"), func(column Int) {
			unit, dy := g.normalised(column, mean, inverse), g.Load(g.at("Dy", column))
			g.addTo("DGain", column, g.Do(Mul, dy, unit))
			g.addTo("DBias", column, dy)
			g.If(g.Arg("Dx"), 0, func() {
				unit = g.MulAdd(unit, slope, level)
				dx := g.Do(Mul, g.Do(Sub, g.Do(Mul, dy, g.Load(g.at("Gain", column))), unit), inverse)
				g.storeSum("Dx", column, dx)
			})
		})
	})
}

// gateOf returns the address of a column's gate.
func (g gen) gateOf(arg string, column Int) Mem { return g.at(arg, g.sum(column, g.Arg("Half"))) }

// A row of X is two halves long, so it is moved on twice.
func geglu(g gen) {
	g.alongRows("Half", []string{"X", "X", "Y"}, func() {
		g.eachVector(g.Arg("Cols"), func(column Int) {
			gated, _ := g.gelu(g.Load(g.gateOf("X", column)))
			y := g.Do(Mul, gated(), g.Load(g.at("X", column)))
			g.StoreLimited(g.at("Y", column), y)
		})
	})
}

func gegluGrad(g gen) {
	g.alongRows("Half", []string{"X", "X", "Dy", "Dx", "Dx"}, func() {
		g.eachVector(g.Arg("Cols"), func(column Int) {
			value, slope := g.gelu(g.Load(g.gateOf("X", column)))
			gated := value()
			dy := g.Load(g.at("Dy", column))
			dValue, dGate := g.Do(Mul, dy, gated), g.Do(Mul, g.Do(Mul, dy, slope()), g.Load(g.at("X", column)))
			g.StoreLimited(g.at("Dx", column), dValue)
			g.StoreLimited(g.gateOf("Dx", column), dGate)
		})
	})
}

// storeSum stores v, plus any Addend, in a column of an argument.
func (g gen) storeSum(arg string, column Int, v Vec) {
	g.If(g.Arg("Addend"), 0, func() { g.Update(Add, v, g.Load(g.at("Addend", column))) })
	g.StoreLimited(g.at(arg, column), v)
}

func gate(g gen) {
	g.alongRows("Row", []string{"X", "Y", "Addend"}, func() {
		g.eachVector(g.Arg("Cols"), func(column Int) {
			g.storeSum("Y", column, g.Do(Mul, g.Load(g.at("X", column)), g.Load(g.at("Factors", column))))
		})
	})
}

func gateGrad(g gen) {
	g.alongRows("Row", []string{"X", "Dy", "Dx", "Addend"}, func() {
		g.eachVector(g.Arg("Cols"), func(column Int) {
			dy := g.Load(g.at("Dy", column))
			g.If(g.Arg("DFactors"), 0, func() { g.addTo("DFactors", column, g.Do(Mul, dy, g.Load(g.at("X", column)))) })
			g.If(g.Arg("Dx"), 0, func() { g.storeSum("Dx", column, g.Do(Mul, dy, g.Load(g.at("Factors", column)))) })
		})
	})
}
