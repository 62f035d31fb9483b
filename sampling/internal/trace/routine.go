package trace

// Routine is a finished graph, rolled into loops.
type Routine struct {
	Inputs, Outputs int
}
