package chart

import (
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/palette/moreland"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	pixel       = vg.Inch / 96
	titleHeight = 32 * pixel
	lineHeight  = 16 * pixel
)

func lettering(size vg.Length, x text.XAlignment) text.Style {
	style := plot.New().Title.TextStyle
	style.Font.Size, style.XAlign, style.YAlign = size, x, text.YCenter
	return style
}

// underTitle writes a title, and returns the rest of the canvas.
func underTitle(c draw.Canvas, title string) draw.Canvas {
	c.FillText(lettering(13, text.XCenter), vg.Point{X: c.Center().X, Y: c.Max.Y - titleHeight/2}, title)
	return draw.Crop(c, 0, 0, 0, -titleHeight)
}

// Sheet draws a picture pixel for pixel at the bottom left, under a title and a heading for each of its equal columns.
func Sheet(title string, picture image.Image, headings []string) Figure {
	size, style := picture.Bounds().Size(), lettering(10, text.XCenter)
	across, up := vg.Length(size.X)*pixel, vg.Length(size.Y)*pixel
	lines, most := make([][]string, len(headings)), 0
	column := across / vg.Length(max(len(headings), 1))
	for i, heading := range headings {
		lines[i] = wrapped(plain(heading), style, column-4*pixel)
		most = max(most, len(lines[i]))
	}
	return Figure{max(across, 96*pixel), up + vg.Length(most)*lineHeight + titleHeight, func(c draw.Canvas) {
		underTitle(c, title)
		c.DrawImage(vg.Rectangle{Max: vg.Point{X: across, Y: up}}, picture)
		for i, heading := range lines {
			for j, line := range heading {
				c.FillText(style, vg.Point{X: column * (vg.Length(i) + 0.5), Y: up + lineHeight*(vg.Length(len(heading)-j)-0.4)}, line)
			}
		}
	}}
}

// wrapped breaks a text into a few lines that fit a width, between words where it can.
func wrapped(all string, style text.Style, width vg.Length) (lines []string) {
	const mostLines = 4
	for rest := []rune(all); len(rest) > 0; {
		end := 1
		for end < len(rest) && style.Width(string(rest[:end+1])) <= width {
			end++
		}
		if end < len(rest) && len(lines) == mostLines-1 {
			return append(lines, string(rest[:max(end-3, 1)])+"…")
		}
		if end < len(rest) {
			if space := strings.LastIndex(string(rest[:end+1]), " "); space > 0 {
				end = len([]rune(string(rest)[:space]))
			}
		}
		lines = append(lines, string(rest[:end]))
		rest = []rune(strings.TrimSpace(string(rest[end:])))
	}
	return lines
}

// strip is a row of fields, with its caption.
type strip struct {
	caption []string
	count   int
	colour  func(at int) color.Color // of each value, field after field
}

// fields gives each channel a row of samples and one of data, on one scale. Colours are also drawn as such.
func (e Examples) fields() Figure {
	n, title := e.shown(MaxPanels)
	var strips []strip
	for c := range n {
		strips = append(strips, e.strips(e.name(c), c)...)
	}
	if e.mayBeColours() {
		strips = append(e.strips("as RGB", 0, 1, 2), strips...)
	}
	const side, gap, captionWidth = 112, 4, 120 // pixels
	rows, columns := e.area()/e.Shape[len(e.Shape)-1], e.Shape[len(e.Shape)-1]
	scale := float64(side) / float64(max(rows, columns))
	if scale > 1 {
		scale = math.Floor(scale)
	}
	cell := image.Pt(max(int(scale*float64(columns)), 16), max(int(scale*float64(rows)), 56))
	picture := image.NewRGBA(image.Rect(0, 0, MostExamples(e.Shape)*(cell.X+gap), len(strips)*(cell.Y+gap)))
	for row, s := range strips {
		for i := range s.count {
			for y := range cell.Y {
				for x := range cell.X {
					picture.Set(i*(cell.X+gap)+x, row*(cell.Y+gap)+y, s.colour((i*rows+y*rows/cell.Y)*columns+x*columns/cell.X))
				}
			}
		}
	}
	across, up := vg.Length(captionWidth+picture.Rect.Dx())*pixel, vg.Length(picture.Rect.Dy())*pixel
	return Figure{across, up + titleHeight, func(c draw.Canvas) {
		underTitle(c, title)
		c.DrawImage(vg.Rectangle{Min: vg.Point{X: captionWidth * pixel}, Max: vg.Point{X: across, Y: up}}, picture)
		for row, s := range strips {
			middle := up - vg.Length(row*(cell.Y+gap)+cell.Y/2)*pixel
			for i, line := range s.caption {
				c.FillText(lettering(10, text.XRight), vg.Point{X: (captionWidth - 2*gap) * pixel, Y: middle + vg.Length(1-i)*lineHeight}, line)
			}
		}
	}}
}

// mayBeColours reports whether there are three channels, each of which covers much of their common range.
func (e Examples) mayBeColours() bool {
	if e.Shape[0] != 3 {
		return false
	}
	low, high, narrowest := math.Inf(1), math.Inf(-1), math.Inf(1)
	for c := range 3 {
		values := slices.Concat(e.channel(e.Samples, c), e.channel(e.Data, c))
		low, high = min(low, slices.Min(values)), max(high, slices.Max(values))
		narrowest = min(narrowest, slices.Max(values)-slices.Min(values))
	}
	return narrowest > (high-low)/3
}

// strips shades one channel, or three as red, green and blue. The scale is that of the data, if there is some.
func (e Examples) strips(name string, channels ...int) (strips []strip) {
	var sides [2][][]float64
	for _, c := range channels {
		sides[0], sides[1] = append(sides[0], e.channel(e.Samples, c)), append(sides[1], e.channel(e.Data, c))
	}
	sorted := ordered(slices.Concat(sides[min(len(e.Data), 1)]...))
	low, high := quantile(sorted, 0.002), quantile(sorted, 0.998)
	shades := moreland.Kindlmann().Palette(256).Colors()
	level := func(v float64) uint8 { return uint8(255 * max(0, min(1, (v-low)/max(high-low, 1/largest)))) }
	for side, values := range sides {
		s := strip{
			caption: []string{[]string{"samples", "data"}[side], name, fmt.Sprintf("%.3g to %.3g", low, high)},
			count:   len(values[0]) / e.area(),
			colour: func(at int) color.Color {
				if len(values) == 3 {
					return color.RGBA{level(values[0][at]), level(values[1][at]), level(values[2][at]), 0xff}
				}
				return shades[level(values[0][at])]
			},
		}
		if s.count > 0 {
			strips = append(strips, s)
		}
	}
	return strips
}
