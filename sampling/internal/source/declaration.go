package source

// Declaration is what a model's text says of a variable, before there is any data.
type Declaration struct {
	Name  string `json:"name"`
	Block string `json:"block"` // as Stan names it, such as "data" or "parameters"
	// Sizes has, for each size in the text, the name that gives it, or else "". A square matrix may have only one.
	Sizes    []string `json:"sizes"`
	Integer  bool     `json:"integer"`
	Observed bool     `json:"observed"` // it is data that has a distribution
}
