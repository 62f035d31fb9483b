package chart

import (
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// MaxRows is how many names a plot of chains has room for.
const MaxRows = 12

const rowHeight = 1.6 * vg.Inch

var crowd = color.Gray{Y: 0xd0} // all the chains together

// Row picks a column of a [Recorder].
type Row struct {
	Column     int
	Name, Note string
}

// Traces draws the density and the trace of each row's name, with a colour for each chain and a mark
// for each divergence. Of many chains it draws the first few, over the density and the range of all.
func (r *Recorder) Traces(path, title string, rows []Row) error {
	var plots [][]*plot.Plot
	for _, row := range rows[:min(len(rows), MaxRows)] {
		if i := slices.IndexFunc(r.traces, func(t trace) bool { return t.column == row.Column }); i >= 0 {
			plots = append(plots, []*plot.Plot{r.traces[i].densities(plain(row.Name)), r.trace(r.traces[i], row.Note)})
		}
	}
	if len(plots) == 0 {
		return errEmpty
	}
	plots[len(plots)-1][1].X.Label.Text = "draw"
	const top, left, right = 0.7 * vg.Inch, 3.8 * vg.Inch, 6.2 * vg.Inch
	return render(path, left+right, top+2*margin+rowHeight*vg.Length(len(plots)), func(c draw.Canvas) {
		r.heading(c, plain(title))
		tiles := draw.Tiles{Rows: len(plots), Cols: 1, PadY: margin, PadTop: top, PadBottom: margin, PadLeft: margin, PadRight: 2 * margin}
		for side, area := range []draw.Canvas{draw.Crop(c, 0, -right, 0, 0), draw.Crop(c, left, 0, 0, 0)} {
			column := make([][]*plot.Plot, len(plots))
			for i := range plots {
				column[i] = plots[i][side : side+1]
			}
			for i, tile := range plot.Align(column, tiles, area) {
				column[i][0].Draw(tile[0])
			}
		}
	})
}

// heading writes the title, and under it a legend in one line.
func (r *Recorder) heading(c draw.Canvas, title string) {
	var keys []key
	for chain := range min(r.chains, maxChains) {
		keys = append(keys, key{fmt.Sprint("chain ", chain+1), curve{colour: hue(chain), width: 2}})
	}
	if r.chains > maxChains {
		keys = append(keys, key{fmt.Sprint("all ", r.chains), swatch{crowd}})
	}
	if r.divergences > 0 {
		keys = append(keys, key{"divergence", rug{}})
	}
	style := plot.New().Title.TextStyle
	style.XAlign, style.YAlign = draw.XLeft, draw.YCenter
	at := vg.Point{X: c.Min.X + margin, Y: c.Max.Y - 1.5*margin}
	c.FillText(style, at, title)
	at.Y, style.Font.Size = at.Y-2*margin, 10
	for _, k := range keys {
		k.mark.Thumbnail(&draw.Canvas{Canvas: c.Canvas, Rectangle: vg.Rectangle{Min: at.Add(vg.Point{Y: -4}), Max: at.Add(vg.Point{X: 14, Y: 4})}})
		c.FillText(style, at.Add(vg.Point{X: 18}), k.name)
		at.X += 32 + style.Width(k.name)
	}
}

func (r *Recorder) trace(t trace, note string) *plot.Plot {
	p := newPlot(note, "", "")
	p.Title.TextStyle.Font.Size = 10
	byPixel := func(pixel int) float64 { return 1 + float64(pixel*r.draws/len(r.diverged)) }
	for _, outline := range ribbonOf(t.lower, t.upper, byPixel).runs {
		p.Add(area{runs{outline}})
	}
	for chain, values := range t.chains {
		c := hue(chain)
		p.Add(curve{runs: thin(values, func(i int) float64 { return float64(1 + i*r.stride) }), colour: color.NRGBA{c.R, c.G, c.B, 0xb0}, width: 0.6})
	}
	var marks rug
	for pixel, diverged := range r.diverged {
		if diverged {
			marks = append(marks, byPixel(pixel))
		}
	}
	p.Add(marks)
	p.X.Min, p.X.Max, p.X.Tick.Marker = 0, float64(r.draws), wholeTicks
	pad(&p.Y, 0.05)
	if marks != nil {
		p.Y.Min -= (p.Y.Max - p.Y.Min) / 8
	}
	p.Y.Tick.Marker = sparseTicks
	return p
}

// densities draws each chain's density, or the pool's if there is one.
func (t trace) densities(name string) *plot.Plot {
	p, samples := plot.New(), t.chains
	p.Title.Text = name
	if t.pool != nil {
		samples = append([][]float64{t.pool}, samples...)
	}
	var heights []float64
	for i, sample := range samples {
		line := density(ordered(sample))
		if len(line) == 0 {
			continue
		}
		if t.pool != nil && i == 0 {
			p.Add(area{runs{append(line, plotter.XY{X: line[len(line)-1].X}, plotter.XY{X: line[0].X})}})
		} else {
			p.Add(clipped{curve{runs: runs{line}, colour: hue(i + len(t.chains) - len(samples)), width: 1}})
		}
		if _, _, _, top := plotter.XYRange(line); top < largest/2 {
			heights = append(heights, top)
		}
	}
	p.Add(rug(t.divergent))
	pad(&p.X, 0.03)
	p.HideY()
	p.Y.Max = 1
	if len(heights) > 0 { // a chain that hardly moves must not flatten the rest
		slices.Sort(heights)
		p.Y.Max = 1.05 * min(slices.Max(heights), 3*heights[(len(heights)-1)/2])
	}
	p.Y.Min, p.X.Tick.Marker = -0.1*p.Y.Max, sparseTicks
	return p
}

// density smooths a histogram of sorted values with a Gaussian kernel. The
// kernel is reflected at the ends, so that a bound such as zero stays sharp.
func density(sorted []float64) plotter.XYs {
	const points = 200
	if len(sorted) == 0 {
		return nil
	}
	least, most := bulk(sorted)
	if most-least <= max(1/largest, 1e-12*math.Abs(most)) {
		return plotter.XYs{{X: least}, {X: least, Y: largest / 2}}
	}
	b := bars{least, (most - least) / points * (1 + 1e-12), make([]float64, points)}
	b.count(sorted, len(sorted))
	spread := stat.StdDev(sorted, nil)
	if quartiles := quantile(sorted, 0.75) - quantile(sorted, 0.25); quartiles > 0 {
		spread = min(spread, quartiles/1.34)
	}
	sigma := max(1, min(points/4, 0.9*spread*math.Pow(float64(len(sorted)), -0.2)/b.width)) // Silverman's rule, in bins
	line := make(plotter.XYs, points)
	for away := -int(4 * sigma); away <= int(4*sigma); away++ {
		weight := math.Exp(-float64(away*away)/(2*sigma*sigma)) / (sigma * math.Sqrt(2*math.Pi))
		for i := range line {
			from := min(max(i+away, -1-i-away), 2*points-1-i-away)
			line[i].X, line[i].Y = least+b.width*(float64(i)+0.5), line[i].Y+weight*b.heights[from]
		}
	}
	return line
}

// area fills its runs in the colour of all chains.
type area struct{ runs }

func (a area) Plot(c draw.Canvas, p *plot.Plot) {
	for outline := range a.on(c, p) {
		c.FillPolygon(crowd, c.ClipPolygonY(outline))
	}
}

// clipped is a line that may leave the top of its plot.
type clipped struct{ curve }

func (v clipped) Plot(c draw.Canvas, p *plot.Plot) {
	for _, run := range v.runs {
		for i := range run {
			run[i].Y = min(run[i].Y, p.Y.Max)
		}
		if run[len(run)-1].X-run[0].X < (p.X.Max-p.X.Min)/100 { // a spike would float
			run[0].Y = 0
		}
	}
	v.curve.Plot(c, p)
}

// rug marks places along the bottom of a plot.
type rug []float64

func (r rug) Plot(c draw.Canvas, p *plot.Plot) {
	x, _ := p.Transforms(&c)
	for _, place := range r {
		if place >= p.X.Min && place <= p.X.Max {
			r.mark(c, x(place))
		}
	}
}

func (r rug) Thumbnail(c *draw.Canvas) { r.mark(*c, c.Center().X) }

func (rug) mark(c draw.Canvas, x vg.Length) {
	c.StrokeLine2(draw.LineStyle{Color: color.Black, Width: 0.8}, x, c.Min.Y, x, c.Min.Y+5)
}
