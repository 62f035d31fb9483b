package main

import (
	"strings"

	"github.com/alecthomas/kong"
)

// examples has the command lines that end the help of mote itself, and of each series command.
var examples = map[string][]string{
	"": {
		"train --time 3m",
		"sample --guidance 2",
		"kalman smooth nile.csv --plot nile.png",
		"mcmc model.mote --data data.json",
		"integrate 'exp(-x^2)' --over x=0:1",
	},
	"hmm": {
		"hmm fit --states 3 data.csv --out model.json",
		"hmm decode --model model.json data.csv --plot states.png",
	},
	"hmm decode":   {"hmm decode --model umbrella.json umbrella.csv --plot weather.png"},
	"hmm filter":   {"hmm filter --model umbrella.json umbrella.csv --out filtered.csv"},
	"hmm fit":      {"hmm fit --states 3 data.csv --out model.json --plot states.png"},
	"hmm score":    {"hmm score --model umbrella.json umbrella.csv"},
	"hmm simulate": {"hmm simulate --model umbrella.json --length 365 --n 10 --out years.csv"},
	"hmm smooth":   {"hmm smooth --model umbrella.json umbrella.csv --plot weather.png"},
	"kalman": {
		"kalman smooth nile.csv --plot nile.png",
		"kalman filter --model tracking.json tracking.csv --out states.npz",
	},
	"kalman filter": {
		"kalman filter --model pressure.json pressure.csv --plot pressure.png",
		"kalman filter --model radar.mote radar.csv --method ukf --follow",
	},
	"kalman fit": {
		"kalman fit nile.csv --out nile.json",
		"kalman fit --model start.json data.csv --free all --fix observation --method em",
	},
	"kalman forecast": {
		"kalman forecast nile.csv --steps 20 --level 0.8 --plot nile.png",
		"kalman forecast airline.csv --preset auto --steps 12 --backtest 3",
	},
	"kalman score":    {"kalman score --model pressure.json pressure.csv"},
	"kalman simulate": {"kalman simulate --model tracking.json --length 200 --out flight.csv"},
	"kalman smooth": {
		"kalman smooth nile.csv --plot nile.png",
		"kalman smooth --model tracking.json tracking.csv --track --plot path.png",
	},
	"markov": {
		"markov fit weather.csv --out weather.json",
		"markov stationary --model weather.json",
	},
	"markov fit":        {"markov fit visits.csv --column page --series user --out pages.json"},
	"markov simulate":   {"markov simulate --model weather.json --length 365 --n 10 --out years.csv"},
	"markov stationary": {"markov stationary --model weather.json --plot weather.png"},
	"markov step":       {"markov step --model weather.json --from rainy --steps 7"},
	"particle": {
		"particle filter --model corridor.mote corridor.csv --plot corridor.png",
		"particle fit --model volatility_fit.mote volatility.csv --out fitted.mote",
	},
	"particle filter": {"particle filter --model corridor.mote corridor.csv --plot corridor.png"},
	"particle fit": {
		"particle fit --model volatility_fit.mote volatility.csv --out fitted.mote --plot traces.png",
		"particle smooth --model fitted.mote volatility.csv",
	},
	"particle score":    {"particle score --model volatility.mote volatility.csv --repeats 20"},
	"particle simulate": {"particle simulate --model volatility.mote --length 500 --out returns.csv"},
	"particle smooth":   {"particle smooth --model volatility.mote volatility.csv --paths 10 --out states.csv"},
}

// addExamples ends the help of a command, and of each below it, with its examples.
func addExamples(command *kong.Node) {
	const start = "\n\tmote "
	if lines := examples[command.Path()]; lines != nil {
		command.Detail = strings.TrimSpace(command.Detail + "\n\nExample:\n" + start + strings.Join(lines, start))
	}
	for _, verb := range command.Children {
		addExamples(verb)
	}
}
