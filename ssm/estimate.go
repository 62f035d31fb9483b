package ssm

import "github.com/mote/mote/internal/nulljson"

// Parameter is the estimate of one number.
type Parameter struct {
	Name  string  `json:"name"`
	Value float64 `json:"value"`
	// StandardError is from the observed information. It is NaN on a bound, or if the data cannot tell the parameter from others.
	StandardError float64 `json:"standard_error"`
}

// MarshalJSON writes null for a number that is not finite.
func (p Parameter) MarshalJSON() ([]byte, error) { return nulljson.Struct(p) }

// Estimate is a maximum of a likelihood over named parameters.
type Estimate struct {
	Estimates []Parameter
	Report
}

// Values returns those of the parameters.
func (e Estimate) Values() []float64 {
	values := make([]float64, len(e.Estimates))
	for i, p := range e.Estimates {
		values[i] = p.Value
	}
	return values
}
