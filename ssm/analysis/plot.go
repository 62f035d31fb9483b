package analysis

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/internal/phrase"
)

// panels makes a panel for each dimension of each series, as far as a chart has room.
func panels(table *datasets.Table, title string, complete func(p *chart.Panel, series, d int)) []chart.Panel {
	all := make([]chart.Panel, min(table.Count()*table.Dim, chart.MaxPanels))
	for p := range all {
		i, d := p/table.Dim, p%table.Dim
		data := chart.Panel{Title: title, YLabel: table.Columns[d], IndexName: table.IndexName}
		data.Data = chart.Column(table.At(i), table.Dim, d)
		if table.Count() > 1 {
			data.Title += ", series " + seriesName(table, i)
		}
		if table.Index != nil {
			data.Index = func(step int) string { return table.Time(i, step) }
			data.Date = func(step int) (time.Time, bool) { return table.Date(i, step) }
		}
		complete(&data, i, d)
		all[p] = data
	}
	return all
}

// seriesShown returns how many series have a panel.
func seriesShown(table *datasets.Table) int {
	return min(table.Count(), (chart.MaxPanels+table.Dim-1)/table.Dim)
}

// plotClouds draws the first series: its states, above as much of its data as there is room for.
func plotClouds(path, title string, table *datasets.Table, states []string, cloud, means datasets.Series) error {
	data := panels(table, title, func(*chart.Panel, int, int) {})
	var all []chart.Panel
	for d, name := range states[:min(len(states), chart.MaxPanels-1)] {
		panel := data[0]
		panel.Hidden, panel.YLabel = true, name
		panel.Mean, panel.MeanName = chart.Column(means.At(0), len(states), d), "state"
		if cloud.Dim > 0 {
			panel.Particles, panel.MeanName = chart.Column(cloud.At(0), len(states), d), "mean"
		}
		all = append(all, panel)
	}
	all = append(all, data[:min(len(data), table.Dim)]...)
	for i := 1; i < len(all); i++ {
		all[i].Title = ""
	}
	return chart.Series(path, all)
}

// stateBars returns the plot of a distribution over states.
func stateBars(title string, names []string, p []float64) func(context.Context, string) error {
	if len(p) > phrase.MostShown {
		title += fmt.Sprintf(": the %d likeliest states", phrase.MostShown)
	}
	return func(_ context.Context, path string) error {
		shown := largest(p)
		return chart.Bars(path, title, "probability", lists.Pick(names, shown), lists.Pick(p, shown))
	}
}

// largest returns, in rising order, the places of the largest values that there is room to show.
func largest(values []float64) []int {
	var places []int
	for i, value := range values {
		if len(places) < phrase.MostShown || value > values[places[len(places)-1]] {
			places = append(places[:min(len(places), phrase.MostShown-1)], i)
			slices.SortStableFunc(places, func(a, b int) int { return cmp.Compare(values[b], values[a]) })
		}
	}
	slices.Sort(places)
	return places
}
