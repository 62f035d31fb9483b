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
	"github.com/mote/mote/session"
)

// progress is a bar on a terminal, and a rare plain line elsewhere.
type progress struct {
	bar         *progressbar.ProgressBar
	room        int // for text beside the bar
	began, last time.Time
	from        float64 // the fraction that was done at the start
}

const barSteps, statusWidth = 1000, 52

func (g *globals) beginProgress(from float64) {
	g.endProgress()
	p := &progress{began: time.Now(), last: time.Now(), from: from}
	if file, ok := g.stderr.(*os.File); ok {
		if columns, _, err := term.GetSize(int(file.Fd())); err == nil {
			// A line that wraps would scroll at each update.
			const frame = 12 // the percentage and the bar's ends
			width := min(max(columns-statusWidth-frame, 4), 30)
			p.room = max(cmp.Or(columns, 80)-width-frame, 0)
			p.bar = progressbar.NewOptions(barSteps, progressbar.OptionSetWriter(file), progressbar.OptionSetWidth(width),
				progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false),
				progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionClearOnFinish())
		}
	}
	g.progress.Store(p)
}

// showProgress begins a stage, or shows how far it has come.
func (g *globals) showProgress(now session.Progress) {
	p, done := g.progress.Load(), now.Fraction
	if p == nil || now.Count == 0 {
		g.beginProgress(done)
		return
	}
	interval := 30 * time.Second
	if p.bar != nil || g.caller != nil {
		interval = time.Second / 8
	}
	if time.Since(p.last) < interval || done <= p.from {
		return
	}
	p.last = time.Now()
	elapsed := p.last.Sub(p.began)
	left := time.Duration(float64(elapsed) * (1 - done) / (done - p.from)).Round(time.Second)
	text := strings.TrimSpace(fmt.Sprintf("%s  %.1f %s/s  %v left", printable.Line(now.Status), now.Count/elapsed.Seconds(), now.Units, left))
	if g.caller != nil {
		g.caller.Show(done, text)
		return
	} else if p.bar == nil {
		g.note("%3.0f%%  %s", 100*done, text)
		return
	}
	p.bar.Describe(text[max(len(text)-p.room, 0):])
	_ = p.bar.Set(min(int(done*barSteps), barSteps-1)) // a terminal that has gone away must not stop the work
}

// endProgress takes the bar, if there is one, off the terminal.
func (g *globals) endProgress() {
	if p := g.progress.Swap(nil); p != nil && p.bar != nil {
		_ = p.bar.Finish()
	}
}
