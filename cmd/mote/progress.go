package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/mote/mote/internal/printable"
)

// progress is a bar on a terminal, and a rare plain line elsewhere.
type progress struct {
	*globals
	bar         *progressbar.ProgressBar
	room        int // for text beside the bar
	began, last time.Time
	from        float64 // the fraction that was done at the start
}

const barSteps, statusWidth = 1000, 52

func (g *globals) progress(from float64) *progress {
	p := &progress{globals: g, began: time.Now(), last: time.Now(), from: from}
	if file, ok := g.stderr.(*os.File); ok {
		if columns, _, err := term.GetSize(int(file.Fd())); err == nil {
			// A line that wraps would scroll at each update.
			const frame = 12 // the percentage and the bar's ends
			width := min(max(columns-statusWidth-frame, 4), 30)
			p.room = max(cmp.Or(columns, 80)-width-frame, 0)
			p.bar = progressbar.NewOptions(barSteps, progressbar.OptionSetWriter(file), progressbar.OptionSetWidth(width),
				progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false),
				progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionClearOnFinish())
			g.bar.Store(p.bar)
		}
	}
	return p
}

// show says that a fraction of the work is done, and that count units were done since the start.
func (p *progress) show(done float64, status string, count float64, units string) {
	interval := 30 * time.Second
	if p.bar != nil {
		interval = time.Second / 8
	}
	if time.Since(p.last) < interval || done <= p.from {
		return
	}
	p.last = time.Now()
	elapsed := p.last.Sub(p.began)
	left := time.Duration(float64(elapsed) * (1 - done) / (done - p.from)).Round(time.Second)
	text := strings.TrimSpace(fmt.Sprintf("%s  %.1f %s/s  %v left", printable.Line(status), count/elapsed.Seconds(), units, left))
	if p.bar == nil {
		p.note("%3.0f%%  %s", 100*done, text)
		return
	}
	p.bar.Describe(text[max(len(text)-p.room, 0):])
	_ = p.bar.Set(min(int(done*barSteps), barSteps-1)) // a terminal that has gone away must not stop the work
}

func (p *progress) finish() {
	if p != nil {
		p.endProgress()
	}
}

// endProgress takes the bar, if there is one, off the terminal.
func (g *globals) endProgress() {
	if bar := g.bar.Swap(nil); bar != nil {
		_ = bar.Finish()
	}
}
