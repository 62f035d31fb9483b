package chart

import (
	"errors"
	"image/color"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// MaxPanels is how many panels a chart draws. It leaves out the rest.
const MaxPanels = 4

const (
	panelHeight = 2.2 * vg.Inch
	margin      = vg.Inch / 8
	maxLegend   = 12
)

var (
	ink = color.Gray{Y: 0x30}
	// palette starts with Okabe and Ito's colours, which colour-blind readers can tell apart.
	palette = []color.RGBA{
		{0x00, 0x72, 0xb2, 0xff}, {0xe6, 0x9f, 0x00, 0xff}, {0x00, 0x9e, 0x73, 0xff}, {0xcc, 0x79, 0xa7, 0xff},
		{0xd5, 0x5e, 0x00, 0xff}, {0x56, 0xb4, 0xe9, 0xff}, {0xd8, 0xcc, 0x20, 0xff}, {0x66, 0x66, 0x66, 0xff},
		{0x6a, 0x3d, 0x9a, 0xff}, {0x8c, 0x56, 0x4b, 0xff}, {0x8f, 0xb0, 0x32, 0xff}, {0xb2, 0x18, 0x2b, 0xff},
	}
)

func hue(i int) color.RGBA { return palette[i%len(palette)] }

// tint is hue mixed with white, to lie behind data.
func tint(i int) color.RGBA {
	c, lighten := hue(i), func(level uint8) uint8 { return 255 - (255-level)/3 }
	return color.RGBA{lighten(c.R), lighten(c.G), lighten(c.B), 0xff}
}

// Panel is one dimension of one series.
type Panel struct {
	Title, YLabel string
	Data          []float64 // NaN is a gap
	// Date and Index, if not nil, give each step's date or name. Date may go on past the end of Data.
	// Rising dates, or else names that are rising numbers, are the x axis, with the label IndexName.
	// Otherwise the steps are.
	Date      func(step int) (date time.Time, ok bool)
	Index     func(step int) string
	IndexName string
}

// Column returns element d of each step of values, which is [step][dim].
func Column(values []float64, dim, d int) []float64 {
	if dim == 1 {
		return values
	}
	column := make([]float64, len(values)/dim)
	for step := range column {
		column[step] = values[step*dim+d]
	}
	return column
}

// plain makes a user's text one short line of characters that SVG allows.
func plain(text string) string {
	const most = 80
	runes := []rune(strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, text))
	if len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return string(runes)
}

// key is an entry of a legend.
type key struct {
	name string
	mark plot.Thumbnailer
}

// stack draws plots one above another, with a legend beside them so that it hides no data.
func stack(path string, plots []*plot.Plot, keys []key) error {
	if len(plots) == 0 {
		return errors.New("there is nothing to plot")
	}
	rows := make([][]*plot.Plot, len(plots))
	for i, p := range plots {
		rows[i] = []*plot.Plot{p}
		pad(&p.X, 0)
		pad(&p.Y, 0.05)
	}
	legend := plot.NewLegend()
	legend.Top, legend.Left, legend.Padding = true, true, vg.Points(4)
	var side vg.Length
	for _, k := range keys[:min(len(keys), maxLegend)] {
		legend.Add(plain(k.name), k.mark)
		side = max(side, legend.TextStyle.Width(plain(k.name))+legend.ThumbnailWidth+2*margin)
	}
	return render(path, width+side, max(height, panelHeight*vg.Length(len(plots))), func(c draw.Canvas) {
		tiles := draw.Tiles{Rows: len(plots), Cols: 1, PadY: margin, PadTop: margin, PadBottom: margin, PadLeft: margin, PadRight: side + margin}
		for i, row := range plot.Align(rows, tiles, c) {
			plots[i].Draw(row[0])
		}
		legend.Draw(draw.Crop(c, width+margin/2, 0, 0, -3*margin))
	})
}

// pad widens an axis by a share of its range, and gives it one that can hold ticks.
func pad(a *plot.Axis, share float64) {
	if a.Min > a.Max {
		a.Min, a.Max = 0, 0
	}
	room := (a.Max - a.Min) * share
	if least := math.Abs(a.Max) * 1e-9; a.Max-a.Min <= max(least, 1/largest) {
		room = max(1, least)
	}
	a.Min, a.Max = a.Min-room, a.Max+room
	if _, ok := a.Tick.Marker.(plot.DefaultTicks); ok {
		a.Tick.Marker = roundTicks{}
	}
}

// roundTicks marks multiples of 1, 2 or 5 times a power of ten.
type roundTicks struct{}

func (roundTicks) Ticks(least, most float64) (ticks []plot.Tick) {
	power := math.Floor(math.Log10((most - least) / 4))
	gap := math.Pow(10, power)
	if count := (most - least) / gap; count > 18 {
		gap *= 5
	} else if count > 9 {
		gap *= 2
	}
	for i := math.Ceil(least / gap); i*gap <= most; i++ {
		value := i*gap + 0 // not -0
		label := strconv.FormatFloat(value, 'f', max(-int(power), 0), 64)
		if len(label) > 12 {
			label = strconv.FormatFloat(value, 'g', 12, 64)
		}
		ticks = append(ticks, plot.Tick{Value: value, Label: label})
	}
	return ticks
}
