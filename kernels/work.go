package kernels

// Work is a job's guess at its size, from which a device is chosen. The zero Work is too small for a GPU.
type Work struct {
	// Seconds is about how long the job would take one core of a CPU.
	Seconds float64
	// Lanes is how many lanes a job of lane programs runs at once. It is 0 for networks.
	Lanes float64
	// Numbers is how many float64s would go to a GPU or come back from it.
	Numbers float64
}
