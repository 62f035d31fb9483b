package kernels

import (
	"fmt"
	"math"
)

// Function is what a [Map] applies.
type Function int

// The functions.
const (
	GELU     Function = iota // x·Φ(x) (Hendrycks and Gimpel 2016)
	TanhGELU                 // their approximation, x·(1 + tanh(√(2/π)·(x + 0.044715·x³)))/2
	ReLU
	Sigmoid
	Tanh
	Sin
	Exp
	Log
	Sqrt
	Reciprocal
)

// TanhGELU is x·sigmoid(x·(TanhGELULinear + TanhGELUCubic·x²)).
const (
	TanhGELULinear = 2 * math.Sqrt2 / math.SqrtPi
	TanhGELUCubic  = 0.044715 * TanhGELULinear
)

var functionNames = [...]string{"gelu", "tanh gelu", "relu", "sigmoid", "tanh", "sin", "exp", "log", "sqrt", "reciprocal"}

func (f Function) String() string {
	if f < 0 || int(f) >= len(functionNames) {
		return fmt.Sprint("function ", int(f))
	}
	return functionNames[f]
}

// At returns the function's value and its derivative.
func (f Function) At(x float64) (y, slope float64) {
	switch f {
	case GELU:
		below := normalBelow(x)
		return x * below, below + x*math.Exp(-x*x/2)/math.Sqrt(2*math.Pi)
	case TanhGELU:
		s, ds := Sigmoid.At(x * (TanhGELULinear + TanhGELUCubic*x*x))
		return x * s, s + x*ds*(TanhGELULinear+3*TanhGELUCubic*x*x)
	case ReLU:
		if x > 0 {
			return x, 1
		}
		return max(x, 0), 0
	case Sigmoid:
		y = 1 / (1 + math.Exp(-x))
		return y, y * (1 - y)
	case Tanh:
		y = math.Tanh(x)
		return y, 1 - y*y
	case Sin:
		return math.Sincos(x)
	case Exp:
		y = math.Exp(x)
		return y, y
	case Log:
		return math.Log(x), 1 / x
	case Sqrt:
		y = math.Sqrt(x)
		return y, 0.5 / y
	}
	return 1 / x, -1 / (x * x)
}

// Map applies a function to each element.
//
//	in:  x
//	out: y
type Map struct {
	Len      int
	Function Function
}

// Name implements [Kernel].
func (k Map) Name() string { return k.Function.String() }

// Check implements [Kernel].
func (k Map) Check() error {
	if k.Function < 0 || int(k.Function) >= len(functionNames) {
		return fmt.Errorf("there is no %v", k.Function)
	}
	return CheckShape(k.Len)
}

// Operands implements [Kernel].
func (k Map) Operands() (in, out []int) { return []int{k.Len}, []int{k.Len} }

// Reference implements [Kernel].
func (k Map) Reference(in, out [][]float32) {
	for i, x := range in[0] {
		y, _ := k.Function.At(float64(x))
		out[0][i] = float32(y)
	}
}

// AddGradients implements [Differentiable].
func (k Map) AddGradients(dy []float32, in [][]float32, grads [][]float64) {
	for i, x := range in[0] {
		_, slope := k.Function.At(float64(x))
		grads[0][i] += float64(dy[i]) * slope
	}
}
