package library

// Stan shares these among threads. Here they are plain calls, and their loops are shared as any others are.

func init() {
	for _, name := range []string{"reduce_sum", "reduce_sum_static"} {
		define("real "+name+"(function, any[], int, ...)", func(c *Context, x []Value) Value {
			if c.Int(x[2]) < 1 {
				c.Rejectf("the grain size is %d, and must be positive", c.Int(x[2]))
			}
			if x[1].Dims[0] == 0 {
				return Whole(0)
			}
			return x[0].Function.Call(append([]Value{x[1], Whole(1), Whole(x[1].Dims[0])}, x[3:]...)...)
		})
		Callbacks[name] = func(args []Type) ([]Type, Type) {
			return append([]Type{args[1], {Base: Int}, {Base: Int}}, args[3:]...), Type{Base: Real}
		}
	}
	define("vector map_rect(function, vector, vector[], real[,], int[,])", func(c *Context, x []Value) Value {
		jobs := x[2].Dims[0]
		if x[3].Dims[0] != jobs || x[4].Dims[0] != jobs {
			c.Rejectf("the last three arguments have %d, %d and %d jobs, and need as many each", jobs, x[3].Dims[0], x[4].Dims[0])
		}
		var all []Scalar
		for i := range jobs {
			all = append(all, x[0].Function.Call(x[1], x[2].Item(i), x[3].Item(i), x[4].Item(i)).X...)
		}
		return Sequence(Vector, all)
	})
	Callbacks["map_rect"] = func([]Type) ([]Type, Type) {
		return []Type{{Base: Vector}, {Base: Vector}, {Base: Real, Arrays: 1}, {Base: Int, Arrays: 1}}, Type{Base: Vector}
	}
}
