package main

import (
	"strings"

	"github.com/alecthomas/kong"
)

// examples has the arguments of each example in the help of a series command.
var examples = map[string][]string{
	"hmm":               {"fit --states 3 data.csv --out model.json", "decode --model model.json data.csv --plot states.png"},
	"hmm decode":        {"--model umbrella.json umbrella.csv --plot weather.png"},
	"hmm filter":        {"--model umbrella.json umbrella.csv --out filtered.csv"},
	"hmm fit":           {"--states 3 data.csv --out model.json --plot states.png"},
	"hmm score":         {"--model umbrella.json umbrella.csv"},
	"hmm simulate":      {"--model umbrella.json --length 365 --n 10 --out years.csv"},
	"hmm smooth":        {"--model umbrella.json umbrella.csv --plot weather.png"},
	"kalman":            {"smooth nile.csv --plot nile.png", "filter --model tracking.json tracking.csv --out states.npz"},
	"kalman filter":     {"--model pressure.json pressure.csv --plot pressure.png"},
	"kalman fit":        {"nile.csv --out nile.json", "--model start.json data.csv --free all --fix observation --method em"},
	"kalman forecast":   {"nile.csv --steps 20 --level 0.8 --plot nile.png"},
	"kalman score":      {"--model pressure.json pressure.csv"},
	"kalman simulate":   {"--model tracking.json --length 200 --out flight.csv"},
	"kalman smooth":     {"nile.csv --plot nile.png", "--model tracking.json tracking.csv --track --plot path.png"},
	"markov":            {"fit weather.csv --out weather.json", "stationary --model weather.json"},
	"markov fit":        {"visits.csv --column page --series user --out pages.json"},
	"markov simulate":   {"--model weather.json --length 365 --n 10 --out years.csv"},
	"markov stationary": {"--model weather.json --plot weather.png"},
	"markov step":       {"--model weather.json --from rainy --steps 7"},
	"particle": {
		"filter --model corridor.mote corridor.csv --plot corridor.png",
		"fit --model volatility_fit.mote volatility.csv --out fitted.mote",
	},
	"particle filter": {"--model corridor.mote corridor.csv --plot corridor.png"},
	"particle fit": {
		"--model volatility_fit.mote volatility.csv --out fitted.mote --plot traces.png",
		"mote particle smooth --model fitted.mote volatility.csv",
	},
	"particle score":    {"--model volatility.mote volatility.csv --repeats 20"},
	"particle simulate": {"--model volatility.mote --length 500 --out returns.csv"},
	"particle smooth":   {"--model volatility.mote volatility.csv --paths 10 --out states.csv"},
}

// addExamples ends the help of each command with its examples.
func addExamples(parser *kong.Kong) error {
	return kong.Visit(parser.Model, func(visited kong.Visitable, next kong.Next) error {
		if node, ok := visited.(*kong.Node); ok && examples[node.Path()] != nil {
			start := "\n\t" + node.FullPath() + " "
			node.Detail = strings.TrimSpace(node.Detail + "\n\nExample:\n" + start + strings.Join(examples[node.Path()], start))
		}
		return next(nil)
	})
}
