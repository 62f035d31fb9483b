// Package mcmc draws from a density by Markov chain Monte Carlo, with many chains at once on any device.
//
// A chain is a lane, and a step of a lane evaluates the density once. So a chain that needs many evaluations for a draw
// does not hold up its neighbours. As in BlackJAX, the parts of a sampler are kept apart:
//
//	kernel      nuts.go, hmc.go and metropolis.go each record one step in lane code, with the help of kernel.go
//	state       state.go lays out what a chain carries from step to step, and chains.go moves it on the device
//	info        info.go is what a transition reports
//	adaptation  adapt_window.go schedules warm-up, in which adapt_step.go tunes the step size,
//	            internal/metric the mass matrix, and adapt_chees.go the length of HMC's trajectories
//
// [Run] asks internal/search where to start (start.go), warms the chains up, and gives their draws to package diagnose,
// with any generated quantities (generate.go). [Optimize] finds a mode with the same programs, and the Laplace approximation there.
package mcmc
