// Package kalman runs linear Gaussian state-space models over batches of series:
// likelihoods and their gradients, filtering, smoothing, forecasts, simulation and fitting.
//
//	state[t+1]     = Transition·state[t] + Control·input[t] + StateOffset + N(0, ProcessNoise)
//	observation[t] = Observation·state[t] + ObservationOffset + N(0, ObservationNoise)
//
// Any matrix may change with time (see [Data]), any covariance may be singular, and no tolerance depends on units.
//
// # Method
//
// The code follows Durbin and Koopman, Time Series Analysis by State Space Methods (2nd edition, 2012), or "D&K".
// Its comments use their symbols, with B for the control matrix and u for the input:
//
//	α[t+1] = T·α[t] + B·u[t] + c + N(0, Q),    y[t] = Z·α[t] + d + N(0, H),    α[1] ~ N(a₁, P₁)
//
// A step is recorded once as a lane program, and each series is a lane.
//
//	filter.go      the Kalman filter: innovations, the update and the prediction of the mean, and the likelihood
//	covariance.go  the covariance form, which gives the Kalman gain cheaply
//	steady.go      the steps that it leaves out, once the covariance has converged
//	ud.go          the UD form, which gives it without cancellation, and its RTS smoother
//	diffuse.go     the exact diffuse start, by the augmented Kalman filter
//	start.go       which part of the first state that filter treats as unknown
//	smoother.go    the disturbance and state smoothers
//	gradient.go    the score, from the disturbance smoother
//	singular.go    observations that have no variance
//	precise.go     the filter and smoother in big.Float, for what float64 cannot follow
//	handover.go    its return to float64, once the start is pinned down
//	runner.go      the order in which those are tried
//
// Fitting starts in fit.go.
package kalman
