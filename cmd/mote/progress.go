package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progress is a bar on a terminal, and a rare plain line elsewhere.
type progress struct {
	*globals
	bar         *progressbar.ProgressBar
	began, last time.Time
	from        float64 // the fraction that was done at the start
}

const barSteps = 1000

func (g *globals) progress(from float64) *progress {
	p := &progress{globals: g, began: time.Now(), last: time.Now(), from: from}
	if file, ok := g.stderr.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.bar = progressbar.NewOptions(barSteps, progressbar.OptionSetWriter(file), progressbar.OptionSetWidth(16),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false),
			progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionClearOnFinish())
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
	text := strings.TrimSpace(fmt.Sprintf("%s  %.1f %s/s  %v left", status, count/elapsed.Seconds(), units, left))
	if p.bar == nil {
		p.note("%3.0f%%  %s", 100*done, text)
		return
	}
	p.bar.Describe(text)
	_ = p.bar.Set(min(int(done*barSteps), barSteps-1)) // a terminal that has gone away must not stop the work
}

func (p *progress) finish() {
	if p != nil && p.bar != nil {
		_ = p.bar.Finish()
	}
}
