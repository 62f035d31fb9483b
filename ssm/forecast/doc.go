// Package forecast fits a model to each of many series, and forecasts them: seasonal ARIMA, structural models, either
// with regressors and a Box-Cox transform, and an automatic choice among them.
//
// All fits are by exact likelihood. A series, a candidate model, a start and a finite difference are all lanes.
// The fitted models are those of package kalman, which gives their components.
//
//	model.go          what to fit, and its name; transform.go has Box-Cox
//	arima.go          seasonal ARIMA, and structural.go the structural models: their coordinates and their matrices
//	hannan.go         a start for ARIMA, by regression
//	chandrasekhar.go  the likelihood of differences, for ARIMA and dummy seasons with few gaps
//	filter.go         the augmented Kalman filter, for all else
//	lane.go           what those share: least squares for the diffuse start, the weights and the variance
//	batch.go          how fits become lanes, and fit.go how they climb
//	predict.go        forecasts and residuals; estimates.go has standard errors, and components.go the parts of a series
//	task.go           the course of one series, and the simpler models that it may get
//	auto.go           the automatic choice, with differences.go and stepwise.go
//	backtest.go       rolling origins
package forecast
