// Package integrate estimates integrals by Monte Carlo, each with a standard error and a 95% interval.
//
// A design places points u in the unit cube, and a map x = T(u) takes them onto the variables. A term is the
// integrand times the importance weight of that map, and the estimate is the terms' mean:
//
//	∫ f(x) dx = ∫ f(T(u))·|T'(u)| du ≈ (1/n) Σ f(xᵢ)·wᵢ
//
// Owen's Monte Carlo Theory, Methods and Examples (2013) has every method here: antithetic points, strata and
// control variates in chapter 8, importance sampling in chapter 9, and randomised quasi-Monte Carlo in chapter 17.
//
//	design.go                  independent and antithetic points; control.go, stratified.go and scrambled.go have the others
//	space.go, warp.go          the map, which adapt.go fits in pilot runs, and ends.go changes at a singularity
//	program.go, batch.go       the lane program that makes the points, evaluates the terms and sums them
//	run.go, logs.go            the stages of a run, and a second run for an integrand that is out of range
//	estimate.go, error.go      the estimate, and its standard error
//	monitor.go, diagnostics.go whether a few terms dominate, by the tail that pareto.go fits
//
// No point is stored, so memory does not grow with their number. The sums are joined in a fixed
// order: a result depends on the seed, and not on the device or the number of threads.
package integrate
