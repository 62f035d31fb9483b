package diffusion

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/mote/mote/internal/chart"
)

const metricsHeader, heldOutColumn = "step,loss,learning_rate,gradient_norm", ",held_out_loss"

// metrics is metrics.csv, which has a row for each step.
type metrics struct {
	file      *os.File
	losses    []float64
	heldOut   map[int]float64
	hasColumn bool // for the held-out loss
}

// openMetrics keeps the rows up to a step, and drops those that a killed run wrote
// after its last checkpoint. Rows that were lost do not stop a run from resuming.
func openMetrics(path string, steps int, heldOut bool) (*metrics, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	m, reader, end := &metrics{file: file, heldOut: map[int]float64{}}, bufio.NewReader(file), 0
	for {
		line, err := reader.ReadString('\n')
		cells := append(strings.Split(strings.TrimSpace(line), ","), "", "", "", "")
		step, _ := strconv.Atoi(cells[0])
		if err != nil || step > steps {
			break
		}
		m.hasColumn = m.hasColumn || strings.Contains(line, heldOutColumn)
		m.remember(step, cells[1], cells[4])
		end += len(line)
	}
	_, err = file.Seek(int64(end), io.SeekStart)
	if err = errors.Join(err, file.Truncate(int64(end))); err == nil && end == 0 {
		header := metricsHeader
		m.hasColumn = heldOut
		if heldOut {
			header += heldOutColumn
		}
		_, err = fmt.Fprintln(file, header)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return m, nil
}

// remember takes the losses as they are written, so that a resumed run has the same.
func (m *metrics) remember(step int, loss, heldOut string) {
	parse := func(cell string) (float64, bool) {
		value, err := strconv.ParseFloat(cell, 64)
		return value, err == nil && value >= 0 && value <= math.MaxFloat32
	}
	if value, ok := parse(loss); ok {
		m.losses = append(m.losses, value)
	}
	if value, ok := parse(heldOut); ok {
		m.heldOut[step] = value
	}
}

func (m *metrics) add(s Step) error {
	loss, heldOut := fmt.Sprintf("%.6g", s.Loss), ""
	if s.HeldOutLoss != nil {
		heldOut = fmt.Sprintf("%.6g", *s.HeldOutLoss)
	}
	m.remember(s.Number, loss, heldOut)
	row := fmt.Sprintf("%d,%s,%.6g,%.6g", s.Number, loss, s.LearningRate, s.GradientNorm)
	if m.hasColumn {
		row += "," + heldOut
	}
	_, err := fmt.Fprintln(m.file, row)
	return err
}

// PictureError is the warning that a run could not write its loss curve or a preview. The next save tries again.
type PictureError struct{ Cause error }

func (e *PictureError) Error() string {
	return e.Cause.Error() + "; training goes on without this picture"
}

func (e *PictureError) Unwrap() error { return e.Cause }

// excuse turns the failure to write a picture into a warning.
func (s *session) excuse(err error) {
	if err != nil {
		s.warn(&PictureError{Cause: err})
	}
}

func (s *session) plotLoss() {
	if len(s.metrics.losses) > 0 {
		s.excuse(chart.Loss(s.path(lossFile), s.metrics.losses, s.metrics.heldOut))
	}
}
