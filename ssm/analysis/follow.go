package analysis

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"strconv"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/calendar"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/disk"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/sampling/dynamics"
	"github.com/mote/mote/session"
	"github.com/mote/mote/ssm/kalman"
	"github.com/mote/mote/ssm/nonlinear"
	"github.com/mote/mote/ssm/structured"
)

const followOption advice.Option = "Follow"

// Follow filters the rows of one series as they come, on the CPU, and writes a line of CSV for each. If state names a file,
// the filter starts from that if it exists, and is saved there whenever it waits for a row and when it ends.
func (t Tracking) Follow(ctx context.Context, out io.Writer, state string) error {
	source, model, err := t.particle().load(ctx, false)
	if err != nil {
		return err
	}
	f := follower{Session: t.Session, names: model.States, out: out, path: state}
	if f.data, err = t.particle().columnsFor(source); err != nil {
		return err
	}
	if f.tracker, err = nonlinear.NewTracker(model, t.Method, nil); err != nil {
		return err
	}
	f.elapsed = slices.Index(model.Inputs, dynamics.Elapsed)
	return f.run(ctx)
}

// Follow is as [Tracking.Follow]. It needs one Model.
func (k Kalman) Follow(ctx context.Context, out io.Writer, state string) error {
	if k.Model.Path == "" || k.Preset != "" || k.Pool {
		return advice.Usagef("%v needs a %v, and no preset: fit one to earlier data first", followOption, modelOption)
	}
	models, err := structured.Load(k.Model.Path)
	if err != nil {
		return err
	} else if len(models) > 1 {
		return advice.Usagef("%v takes one model, and %v has %d", followOption, k.Model, len(models))
	}
	typical, err := models[0].Kalman()
	if err != nil {
		return err
	}
	f := follower{Session: k.Session, names: kalmanStates([]kalman.Model{typical}), out: out, path: state}
	if f.data, err = k.columnsFor(models[0]); err != nil {
		return err
	}
	if f.tracker, err = structured.NewTracker(models[0]); err != nil {
		return err
	}
	f.elapsed = -1
	if slices.Contains(models[0].Regressors(), dynamics.Elapsed) {
		f.elapsed = len(f.data.Inputs) - 1
	}
	return f.run(ctx)
}

// tracker is that of either kind of model.
type tracker interface {
	Step(dt float64, observation, inputs []float64) error
	Mean() []float64
	Covariance() []float64
	json.Marshaler
	json.Unmarshaler
}

// follower takes rows to a tracker, and its estimates to a writer.
type follower struct {
	session.Session
	followed
	data    Data
	tracker tracker
	names   []string // of the states
	elapsed int      // the place of dt among the inputs, or -1
	in      io.Reader
	out     io.Writer
	path    string
	text    []byte // that has yet to be written
	noted   bool   // that rows are absent
}

// followed is the file of a follower's state.
type followed struct {
	Format  int             `json:"format"`
	Steps   int             `json:"steps"`
	Time    *float64        `json:"time,omitempty"`    // of the last row
	Spacing float64         `json:"spacing,omitempty"` // of the first two rows
	Tracker json.RawMessage `json:"tracker"`
}

func (f *follower) restore() error {
	if f.path == "" {
		return nil
	}
	text, err := disk.ReadFile(f.path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0 {
		return atomicfile.Probe(f.path)
	} else if err != nil {
		return err
	}
	if json.Unmarshal(text, &f.followed) != nil || f.Format != 1 {
		return fmt.Errorf("%s exists and holds no state of a filter: remove it, or choose another file", f.path)
	}
	if err := f.tracker.UnmarshalJSON(f.Tracker); err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	return nil
}

// Read delivers all that is known before it waits for more.
func (f *follower) Read(p []byte) (int, error) {
	if err := f.flush(); err != nil {
		return 0, err
	}
	return f.in.Read(p)
}

func (f *follower) flush() (err error) {
	if len(f.text) == 0 {
		return nil
	}
	if _, err := f.out.Write(f.text); err != nil || f.path == "" {
		f.text = f.text[:0]
		return err
	}
	f.text, f.Format = f.text[:0], 1
	if f.Tracker, err = f.tracker.MarshalJSON(); err != nil {
		return err
	}
	return atomicfile.Save(f.path, func() ([]byte, error) { return json.Marshal(f.followed) })
}

func (f *follower) run(ctx context.Context) error {
	if f.data.Series != "" || f.data.Table != nil {
		return advice.Usagef("%v takes the rows of one series, from a file or standard input", followOption)
	}
	if err := errors.Join(f.data.Dates.Check(), advice.OneOf("Calendar", f.data.Calendar, calendar.EachRow, calendar.FileOrder)); err != nil {
		return advice.Usage(err)
	}
	if err := f.restore(); err != nil {
		return err
	}
	if f.in = os.Stdin; f.data.Path != "-" {
		file, err := disk.Open(f.data.Path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }() // It is only read.
		f.in = file
	}
	if err := f.filter(ctx); !errors.Is(err, io.EOF) {
		return errors.Join(fmt.Errorf("%s: %w", datasets.SourceName(f.data.Path), err), f.flush())
	}
	return f.flush()
}

func (f *follower) filter(ctx context.Context) error {
	rows, err := tables.Follow(f, f.data.TableOptions)
	if err != nil {
		return err
	}
	f.text = tables.AppendLine(f.text, slices.Concat([]string{cmp.Or(rows.IndexName, "step")}, f.names, phrase.Affixed("", f.names, "_sd")))
	for n := len(f.names); ctx.Err() == nil; {
		row, err := rows.Next()
		if err != nil {
			return err
		}
		if err := f.step(row, rows.Derives()); err != nil {
			return fmt.Errorf("line %d: %w", row.Line, err)
		}
		numbers := slices.Clone(f.tracker.Mean())
		for i := range n {
			numbers = append(numbers, math.Sqrt(f.tracker.Covariance()[i*n+i]))
		}
		f.text = tables.AppendLine(f.text, []string{cmp.Or(row.Label, strconv.Itoa(f.Steps-1))}, numbers...)
	}
	return ctx.Err()
}

func (f *follower) step(row tables.Row, derives bool) error {
	dt, timed := 0.0, !math.IsNaN(row.Time)
	if timed && f.Time != nil {
		dt = calendar.Between(*f.Time, row.Time, row.Dated)
	}
	switch {
	case dt < 0:
		return fmt.Errorf("the time goes back, to %.40q: give the rows of one series, in order", row.Label)
	case f.elapsed >= 0 && !derives:
		dt, row.Inputs = row.Inputs[f.elapsed], slices.Delete(row.Inputs, f.elapsed, f.elapsed+1)
	case f.elapsed < 0 && timed && f.Time != nil && f.data.Calendar == "":
		if err := f.skipAbsent(dt, row); err != nil {
			return err
		}
	}
	if err := f.tracker.Step(dt, row.Values, row.Inputs); err != nil {
		return err
	}
	if f.Steps++; timed {
		f.Time = new(row.Time)
	}
	return nil
}

// skipAbsent takes the steps that have no row as missing. The first two rows give the length of a step.
func (f *follower) skipAbsent(dt float64, row tables.Row) error {
	const slack, mostAbsent = 0.25, 1e7
	eachRow := advice.Errorf("take each row as a step with %v", advice.Option("Calendar").To(calendar.EachRow))
	f.Spacing = cmp.Or(f.Spacing, dt)
	wait := dt / f.Spacing
	if row.Dated {
		wait = calendar.StepsBetween(*f.Time, row.Time, f.Spacing)
	}
	steps := math.Round(wait)
	switch {
	case !(steps >= 1 && steps < mostAbsent && math.Abs(wait-steps) < slack):
		return advice.Errorf("%w: use a model that reads dt, or %w", calendar.ErrUneven, eachRow)
	case steps > 1 && len(row.Inputs) > 0:
		return advice.Errorf("%w: add its row, or %w", calendar.ErrAbsent, eachRow)
	case steps > 1 && !f.noted:
		f.noted = true
		f.Note("Steps are absent before line %d, and are taken as missing", row.Line)
	}
	nothing := slices.Repeat([]float64{math.NaN()}, len(row.Values))
	for range int(steps) - 1 {
		if err := f.tracker.Step(0, nothing, nil); err != nil {
			return err
		}
		f.Steps, f.Time = f.Steps+1, new(*f.Time+f.Spacing)
	}
	return nil
}
