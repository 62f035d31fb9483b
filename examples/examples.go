// Package examples has the text of three of this folder's formulas, for programs that run outside a checkout, such as mote bench.
package examples

import _ "embed" // for the files below

// Two of posteriordb's models, and one for a particle filter.
var (
	//go:embed eight_schools.mote
	EightSchools string
	//go:embed kidiq.mote
	Kidiq string
	//go:embed volatility.mote
	Volatility string
)
