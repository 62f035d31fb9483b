package main

import (
	"math"
	"slices"
)

// These primitives take one vector of columns at a time down all the rows, so that
// its coefficients and sums stay in registers.

// rows names a matrix argument and its stride, and perhaps the distance from it to what is prefetched.
type rows struct{ start, stride, ahead string }

// eachRow runs the body with the address of the column in each row of each matrix.
func (g gen) eachRow(column Int, matrices []rows, body func(g gen, at []Mem)) {
	at, ahead, strides := make([]Mem, len(matrices)), []Mem{}, map[string]Int{}
	for i, m := range matrices {
		if strides[m.stride] == nil {
			strides[m.stride] = g.Var(g.Arg(m.stride))
		}
		at[i] = Mem{Base: g.sum(g.Arg(m.start), column), Index: strides[m.stride]}
		if m.ahead != "" {
			ahead = append(ahead, Mem{Base: g.sum(at[i].Base, g.Arg(m.ahead)), Index: at[i].Index})
		}
	}
	left := g.Var(g.Arg("Rows"))
	for _, n := range slices.Compact([]int{max(g.Bundle, 1), 1}) {
		g.While(left, n-1, func() {
			bundled := gen{bundler{g.Machine, n}, g.Target}
			for _, m := range ahead {
				bundled.Prefetch(m)
			}
			body(bundled, at)
			for _, m := range slices.Concat(at, ahead) {
				for range n {
					g.Inc(m.Base, m.Index)
				}
			}
			g.Inc(left, -n)
		})
	}
}

func (g gen) addTo(arg string, column Int, v Vec) {
	to := g.at(arg, column)
	g.StoreLimited(to, g.Do(Add, v, g.Load(to)))
}

func sums(g gen) {
	g.eachVector(g.Arg("Cols"), func(column Int) {
		sum := g.Zero()
		g.eachRow(column, []rows{{"X", "XRow", ""}}, func(g gen, at []Mem) { g.Update(Add, sum, g.Load(at[0])) })
		g.addTo("Sums", column, sum)
	})
}

func moments(g gen) {
	g.eachVector(g.Arg("Cols"), func(column Int) {
		center, sum, squares := g.Load(g.at("Center", column)), g.Zero(), g.Zero()
		g.eachRow(column, []rows{{"X", "XRow", ""}}, func(g gen, at []Mem) {
			x := g.Do(Sub, g.Load(at[0]), center)
			g.Update(Add, sum, x)
			g.Update(Add, squares, g.Do(Mul, x, x)) // An addition waits less for the last than a multiply-add does.
		})
		g.addTo("Sums", column, sum)
		g.addTo("Squares", column, squares)
	})
}

func scale(silu bool) func(gen) {
	return func(g gen) {
		g.eachVector(g.Arg("Cols"), func(column Int) {
			a, b := g.Load(g.at("A", column)), g.Load(g.at("B", column))
			g.eachRow(column, []rows{{"X", "XRow", "XAhead"}, {"Y", "YRow", "YAhead"}}, func(g gen, at []Mem) {
				y := g.Load(at[0])
				y = g.MulAdd(y, a, b)
				if silu {
					y = g.silu(y)
				}
				g.StoreLimited(at[1], y)
			})
		})
	}
}

func scaleGrad(silu bool) func(gen) {
	return func(g gen) {
		g.eachVector(g.Arg("Cols"), func(column Int) {
			var a, b Vec
			if silu {
				a, b = g.Load(g.at("A", column)), g.Load(g.at("B", column))
			}
			center, sum, products := g.Load(g.at("Center", column)), g.Zero(), g.Zero()
			g.eachRow(column, []rows{{"X", "XRow", "XAhead"}, {"Dy", "DyRow", "DyAhead"}, {"Dz", "DzRow", ""}}, func(g gen, at []Mem) {
				var dz Vec
				if silu {
					dz = g.Do(Mul, g.siluSlope(g.MulAdd(g.Load(at[0]), a, b)), g.Load(at[1]))
				} else {
					dz = g.Load(at[1])
				}
				g.Update(Add, sum, dz)
				g.AddProduct(products, dz, g.Do(Sub, g.Load(at[0]), center))
				g.StoreLimited(at[2], dz)
			})
			g.addTo("Sums", column, sum)
			g.addTo("Products", column, products)
		})
	}
}

func blend(g gen) {
	g.eachVector(g.Arg("Cols"), func(column Int) {
		a, b, c := g.Load(g.at("A", column)), g.Load(g.at("B", column)), g.Load(g.at("C", column))
		g.eachRow(column, []rows{{"X", "XRow", ""}, {"Z", "ZRow", ""}, {"Y", "XRow", "YAhead"}, {"Addend", "XRow", ""}}, func(g gen, at []Mem) {
			y := g.Load(at[0])
			y = g.MulAdd(y, a, c)
			g.AddProduct(y, b, g.Load(at[1]))
			g.If(g.Arg("Addend"), 0, func() { g.Update(Add, y, g.Load(at[3])) })
			g.StoreLimited(at[2], y)
		})
	})
}

// softmax finds the largest of the next vector's columns while it weighs this one's, so that neither waits on itself.
func softmax(g gen) {
	scale, x := g.Do(Mul, g.FloatArg("Scale"), g.Const(math.Log2E)), []rows{{"X", "XRow", ""}}
	next := g.Load(g.at("Largest", nil))
	g.eachRow(0, x, func(g gen, at []Mem) { g.Update(Max, next, g.Load(at[0])) })
	g.eachVector(g.Arg("Cols"), func(column Int) {
		// A finite centre gives no NaN while every key so far is hidden.
		center, largest := g.Do(Max, g.Const(-math.MaxFloat32), next), g.at("Largest", column)
		weigh := func(g gen, at Mem) Vec {
			// The floor keeps the products of small weights and gradients clear of subnormals.
			return g.exp2Within(g.Do(Max, g.Const(-60), g.Do(Mul, g.Do(Sub, g.Load(at), center), scale)))
		}
		shrink := weigh(g, largest)
		g.StoreLimited(largest, next)
		largest.Offset = g.vectorBytes()
		g.Reload(next, largest)
		sum := g.Do(Mul, shrink, g.Load(g.at("Sum", column)))
		g.eachRow(column, x, func(g gen, at []Mem) {
			g.Update(Max, next, g.Load(Mem{Base: at[0].Base, Index: at[0].Index, Offset: g.vectorBytes()}))
			weight := weigh(g, at[0])
			g.Update(Add, sum, weight)
			g.StoreLimited(at[0], weight)
		})
		g.StoreLimited(g.at("Sum", column), sum)
		g.If(g.Arg("YRows"), 0, func() {
			y := Mem{Base: g.sum(g.Arg("Y"), column)}
			g.Repeat(g.Arg("YRows"), func() {
				g.StoreLimited(y, g.Do(Mul, shrink, g.Load(y)))
				g.Inc(y.Base, g.Arg("XRow"))
			})
		})
	})
}

func softmaxGrad(g gen) {
	scale := g.FloatArg("Scale")
	g.eachVector(g.Arg("Cols"), func(column Int) {
		both, mean := []rows{{"X", "XRow", ""}, {"D", "XRow", ""}}, g.Zero()
		g.eachRow(column, both, func(g gen, at []Mem) { g.AddProduct(mean, g.Load(at[0]), g.Load(at[1])) })
		g.eachRow(column, both, func(g gen, at []Mem) {
			g.StoreLimited(at[1], g.Do(Mul, g.Do(Mul, scale, g.Load(at[0])), g.Do(Sub, g.Load(at[1]), mean)))
		})
	})
}
