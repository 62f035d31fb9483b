package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels/lanes"
)

func (c *drawCommand) plot(ctx context.Context, device lanes.Runner, s *drawSource, draws []float64) error {
	const mostBinned = 1 << 21 // more would not change the picture
	if c.Plot == "" {
		return nil
	}
	title, names := fmt.Sprintf("%s from %.60s", plural(len(draws)/s.dim, "draw"), s.title), numbered("x", s.dim)
	if s.dim > 1 {
		draws = draws[:min(len(draws), chart.MaxPoints*s.dim)]
		return chart.Scatter(c.Plot, title, names[0], names[1], chart.Column(draws, s.dim, 0), chart.Column(draws, s.dim, 1))
	}
	sample := chart.Sample{Title: title, Label: names[0], Values: draws[:min(len(draws), mostBinned)], Discrete: s.discrete}
	if s.logDensities != nil {
		sample.Truth = func(xs []float64) ([]float64, error) { return s.densities(ctx, device, xs) }
	}
	return chart.Histogram(c.Plot, sample)
}

// drawSummary has an entry for each dimension.
type drawSummary struct {
	mean, sd, least, most []float64
	infinite              int
}

// byColumns returns what a task makes of each column of each block of rows, as [block][column].
// A column is every dim-th number from the first. The blocks are fixed, and so is the order of sums.
func byColumns[T any](draws []float64, dim int, task func(column []float64, d int) T) [][]T {
	const cached, fewestRows = 1 << 15, 256
	blocks := slices.Collect(slices.Chunk(draws, max(cached/dim, fewestRows)*dim))
	results := make([][]T, len(blocks))
	parallel.Each(len(blocks), func(i int) {
		for d := range dim {
			results[i] = append(results[i], task(blocks[i][d:], d))
		}
	})
	return results
}

// columnPart is a block's part of a column's summary.
type columnPart struct {
	mean, least, most float64
	infinite          int
}

func summariseColumn(column []float64, stride int, origin, share float64) columnPart {
	p := columnPart{least: origin, most: origin}
	for i := 0; i < len(column); i += stride {
		x := column[i]
		if p.mean += (x - origin) * share; x < p.least {
			p.least = x
		} else if x > p.most {
			p.most = x
		}
		if math.IsInf(x, 0) {
			p.infinite++
		}
	}
	return p
}

func summariseDraws(draws []float64, dim int) drawSummary {
	n := float64(len(draws) / dim)
	s := drawSummary{mean: make([]float64, dim), sd: make([]float64, dim), least: slices.Clone(draws[:dim]), most: slices.Clone(draws[:dim])}
	// Sums are taken from the first draw, which keeps the digits of a narrow spread far from 0.
	for _, block := range byColumns(draws, dim, func(column []float64, d int) columnPart { return summariseColumn(column, dim, draws[d], 1/n) }) {
		for d, p := range block {
			s.mean[d], s.least[d], s.most[d], s.infinite = s.mean[d]+p.mean, min(s.least[d], p.least), max(s.most[d], p.most), s.infinite+p.infinite
		}
	}
	units := make([]float64, dim) // in which no square overflows
	for d := range dim {
		s.mean[d], units[d] = s.mean[d]+draws[d], 1/max(s.most[d]-s.least[d], 0x1p-1000)
	}
	for _, squares := range byColumns(draws, dim, func(column []float64, d int) (sum float64) {
		for i := 0; i < len(column); i += dim {
			z := (column[i] - s.mean[d]) * units[d]
			sum += z * z
		}
		return sum
	}) {
		floats.Add(s.sd, squares)
	}
	for d := range dim {
		s.sd[d] = math.Sqrt(s.sd[d]/(n-1)) / units[d]
	}
	return s
}

func (c *drawCommand) report(g *globals, s *drawSource, draws []float64) error {
	n, names, summary := len(draws)/s.dim, numbered("x", s.dim), summariseDraws(draws, s.dim)
	text, warnings := fmt.Sprintf("%s from %s.", plural(n, "draw"), s.title), append([]string{}, s.warnings...)
	if summary.infinite > 0 {
		warnings = append(warnings, fmt.Sprintf("%s of the numbers are infinite, or too large for a float64", humanize.Comma(int64(summary.infinite))))
	}
	if n == 1 && g.JSON {
		warnings = append(warnings, "one draw has no sd")
	}
	fields, headings := map[string]any{"n": n, "warnings": warnings}, []string{"mean", "sd", "min", "max"}
	columns := [][]float64{summary.mean, summary.sd, summary.least, summary.most}
	for i, column := range columns {
		if fields[headings[i]] = numbers(column); !s.vector {
			fields[headings[i]] = finite(column[0])
		}
	}
	if a := s.accepted; a != nil {
		fields["proposals"], fields["acceptance_rate"], fields["log_bound"] = a.Proposals, a.Rate(), a.LogBound
		text += "\n" + a.String()
	}
	for _, warning := range warnings {
		g.note("Warning: %s", warning)
	}
	table := labelledTable("", "%.6g", names[:min(s.dim, mostShown)], headings, columns...)
	if s.dim > mostShown {
		table += fmt.Sprintf("\nand %d more, which --json lists", s.dim-mostShown)
	}
	switch {
	case c.Out != "":
		if err := c.write(g, s, draws); err != nil {
			return err
		}
		fields["out"], text = c.Out, text+"\nWrote "+c.Out+"."
	case c.Summary:
	case g.JSON && s.vector:
		fields["draws"] = numbers(draws, s.dim)
	case g.JSON:
		fields["draws"] = numbers(draws)
	default:
		if err := c.write(g, s, draws); err != nil {
			return err
		}
		g.note("%s", text)
		return nil
	}
	return g.report(fields, table+"\n\n"+text)
}

// countFrom numbers the rows of a table.
type countFrom int

func (first countFrom) At(row int) string { return strconv.Itoa(int(first) + row) }

func (c *drawCommand) write(g *globals, s *drawSource, draws []float64) error {
	if array := hasEnding(c.Out, ".npy"); array && s.vector {
		return datasets.WriteArray(c.Out, draws, s.dim)
	} else if array {
		return datasets.WriteArray(c.Out, draws)
	}
	layout := datasets.Layout{Offsets: []int{0, len(draws) / s.dim}, Index: countFrom(c.Start)}
	return datasets.WriteResults(c.Out, g.stdout, layout, datasets.Result{Columns: numbered("x", s.dim), Shape: []int{s.dim}, Values: draws})
}
