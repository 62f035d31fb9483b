package chart

import (
	"image/color"
	"math"
	"strings"
	"unicode"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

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
		return errEmpty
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
	if _, unset := a.Tick.Marker.(plot.DefaultTicks); unset {
		a.Tick.Marker = roundTicks
	}
}
