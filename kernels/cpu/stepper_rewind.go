package cpu

// Rewind goes back to a state that [Stepper.State] copied.
func (s *Stepper) Rewind(state []float64) { s.machine.Begin(0, 0, state, 0) }
