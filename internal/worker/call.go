package worker

import (
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets/chains"
	"github.com/mote/mote/internal/parallel"
)

// Call is one command line, and the way back to its caller. Only Notify and Show may be called from several goroutines.
type Call struct {
	Args []string

	server   *server
	progress atomic.Pointer[progress]
	reply    reply
	inline   [][]byte // the contents that follow the reply
}

// reply ends a call. A failure may come with results, as when only some series failed.
type reply struct {
	Places  []place  `json:"places,omitempty"` // which the rest name by number
	Reports []report `json:"reports,omitempty"`
	Arrays  []array  `json:"arrays,omitempty"`
	Table   *table   `json:"table,omitempty"`
	// Chains describes the array of draws.
	Chains  *chains.Layout `json:"chains,omitempty"`
	Files   []file         `json:"files,omitempty"`
	Failure *Failure       `json:"failure,omitempty"`
}

// report is what the command prints with and without --json.
type report struct {
	Fields any    `json:"fields"`
	Text   string `json:"text"`
}

// Failure is the error of a call.
type Failure struct {
	Kind string `json:"kind"` // picks the exception
	Text string `json:"text"`
}

type progress struct {
	Fraction float64 `json:"fraction"`
	Text     string  `json:"text"`
}

// place says where some bytes are: in a segment of shared memory, or else after the reply.
type place struct {
	Size    int    `json:"size"`
	Segment int    `json:"segment,omitempty"`
	Path    string `json:"path,omitempty"`
	Offset  int    `json:"offset,omitempty"`
}

type file struct {
	Name  string `json:"name"`
	Place int    `json:"place"`
}

// array is float64 values, or int32 if it is Integer, with the last axis varying fastest.
type array struct {
	Name  string `json:"name"`
	Shape []int  `json:"shape"` // of an entry; the first axis counts those
	Place int    `json:"place"`

	Columns   []string `json:"columns,omitempty"`
	Labels    []string `json:"labels,omitempty"`
	Integer   bool     `json:"integer,omitempty"`
	PerSeries bool     `json:"per_series,omitempty"`
}

// Notify passes on a note or a warning at once. A caller that has gone is noticed by its own pipe, so errors here are dropped.
func (c *Call) Notify(kind advice.Kind, text string) {
	_ = c.server.send(map[string]string{"notice": text, "kind": string(kind)})
}

// Show sets the progress that the next tick tells of.
func (c *Call) Show(fraction float64, text string) { c.progress.Store(&progress{fraction, text}) }

func (c *Call) startTicking() (stop func()) {
	done, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for ticks := time.Tick(tick); ; {
			select {
			case <-done:
				return
			case <-ticks:
				_ = c.server.send(map[string]any{"progress": c.progress.Swap(nil)})
			}
		}
	}()
	return func() {
		close(done)
		<-stopped
	}
}

// Report adds a result to the reply, as fields and as text for people.
func (c *Call) Report(fields any, text string) {
	c.reply.Reports = append(c.reply.Reports, report{fields, text})
}

// Array adds values to the reply. Each entry of their first axis has the shape.
func (c *Call) Array(name string, values []float64, shape ...int) {
	c.reply.Arrays = append(c.reply.Arrays, array{Name: name, Shape: shape, Place: c.attach(bytesOf(values))})
}

// Chains adds draws [chain][draw][row] to the reply.
func (c *Call) Chains(l chains.Layout, rows []float64) {
	c.reply.Chains = &l
	c.Array("draws", rows, l.Draws, len(l.Names)+len(l.Statistics))
}

// attach adds some content to the reply, and returns its number. It is copied only if it is not in shared memory already.
func (c *Call) attach(content []byte) int {
	s := c.server
	at, shared := s.shared.lend(content)
	if !shared {
		room, _ := s.shared.take(len(content))
		parallel.Spans(len(room), 1, func(from, to int) { copy(room[from:to], content[from:to]) })
		at, shared = s.shared.lend(room)
	}
	if !shared {
		c.inline = append(c.inline, content)
	}
	at.Size, s.unopened = len(content), s.unopened || shared
	c.reply.Places = append(c.reply.Places, at)
	return len(c.reply.Places) - 1
}

func bytesOf[T float64 | int](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(values[0])))
}
