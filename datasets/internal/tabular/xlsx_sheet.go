package tabular

import (
	"context"
	"encoding/csv"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/mote/mote/internal/memory"
)

// sheet is the cells of a worksheet, as stored and not as shown, so that no digit is lost.
type sheet struct {
	book     *excelize.File
	name     string
	rows     [][]string
	width    int
	from1904 bool               // its dates count from 1904, as old Macs did
	formats  map[int]timeFormat // by style
}

// csv returns the sheet with a line for each of its rows, less any empty columns at the left.
func (s *sheet) csv(ctx context.Context) (string, error) {
	if err := s.read(ctx); err != nil {
		return "", err
	}
	if s.width == 0 {
		return "", ErrNoRows
	}
	for column := range s.width {
		if err := s.formatColumn(ctx, column); err != nil {
			return "", err
		}
	}
	if err := s.fillMerged(); err != nil {
		return "", err
	}
	margin := s.width - 1
	for _, row := range s.rows {
		if i := slices.IndexFunc(row, func(cell string) bool { return cell != "" }); i >= 0 {
			margin = min(margin, i)
		}
	}
	var text strings.Builder
	w := csv.NewWriter(&text)
	for _, row := range s.rows {
		_ = w.Write(row[margin:]) // A strings.Builder never fails.
	}
	w.Flush()
	return text.String(), nil
}

// read fills a rectangle with the stored values. Those of formulas are the ones last computed.
func (s *sheet) read(ctx context.Context) error {
	// One far cell makes a vast rectangle of a tiny file, and excelize takes about this much for each cell.
	const cellBytes = 256
	rows, err := s.book.Rows(s.name)
	if err != nil {
		return corrupt(err)
	}
	defer func() { _ = rows.Close() }()
	height, size := 0, 0
	for rows.Next() && ctx.Err() == nil {
		cells, err := rows.Columns()
		if err != nil {
			return corrupt(err)
		}
		s.rows = append(s.rows, cells)
		if len(cells) > 0 {
			height, s.width = len(s.rows), max(s.width, len(cells))
		}
		for _, cell := range cells {
			size += 2 * len(cell)
		}
		if err := memory.Check("the sheet", int64(height)*int64(s.width)*cellBytes+int64(size)); err != nil {
			return err
		}
	}
	s.rows = s.rows[:height]
	for i, row := range s.rows {
		s.rows[i] = append(row, make([]string, s.width-len(row))...)
	}
	return errors.Join(rows.Error(), ctx.Err())
}

var lineBreaks = strings.NewReplacer("\r\n", " ", "\n", " ", "\r", " ")

// formatColumn rewrites the cells whose stored values are not what they mean: dates, and formulas
// that were never computed, which must not pass for missing values.
func (s *sheet) formatColumn(ctx context.Context, column int) error {
	dates, layout := map[int]time.Time{}, time.DateOnly
	for i, row := range s.rows {
		place, err := excelize.CoordinatesToCellName(column+1, i+1)
		if err != nil {
			return corrupt(err)
		}
		days, notNumber := strconv.ParseFloat(row[column], 64)
		switch {
		case row[column] == "":
			row[column], err = s.uncomputed(place)
		case notNumber != nil:
			row[column] = lineBreaks.Replace(row[column])
		default:
			var format timeFormat
			format, err = s.formatAt(place)
			if format == clockFormat && days >= 0 && days < 1 {
				row[column] = s.timeOf(days).Format(clockLayout)
			} else if format == dateFormat && days >= 0 && days < daysTo10000 {
				dates[i] = s.timeOf(days)
				if !isMidnight(dates[i]) {
					layout = dateTimeLayout
				}
			}
		}
		if err != nil {
			return corrupt(err)
		}
	}
	for i, date := range dates {
		s.rows[i][column] = date.Format(layout)
	}
	return ctx.Err()
}

// uncomputed returns an error value, in a spreadsheet's manner, for an empty cell whose formula has no result.
func (s *sheet) uncomputed(place string) (string, error) {
	formula, err := s.book.GetCellFormula(s.name, place)
	if formula == "" || err != nil {
		return "", err
	}
	if kind, err := s.book.GetCellType(s.name, place); kind == excelize.CellTypeFormula || err != nil {
		return "", err // Its result is the empty text.
	}
	return "#UNCOMPUTED!", nil
}

// daysTo10000 is where Excel's dates end.
const daysTo10000 = 2958466

// timeOf returns the time that Excel stores as a count of days, to the millisecond that it keeps.
func (s *sheet) timeOf(days float64) time.Time {
	epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	if s.from1904 {
		epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	} else if days >= 1 && days < 60 { // Excel gives 1900 a 29 February.
		days++
	}
	return time.UnixMilli(epoch.UnixMilli() + int64(math.Round(days*secondsInDay*1000))).UTC()
}

// timeFormat is what a cell's style makes of its number.
type timeFormat int

const (
	plainFormat timeFormat = iota
	clockFormat
	dateFormat
)

// literals matches the parts of a number format that are shown as they are, and its colours and locales.
var literals = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|(?i:general)`)

func (s *sheet) formatAt(place string) (timeFormat, error) {
	id, err := s.book.GetCellStyle(s.name, place)
	if format, known := s.formats[id]; known || id == 0 || err != nil {
		return format, err
	}
	style, err := s.book.GetStyle(id)
	if err != nil {
		return plainFormat, err
	}
	s.formats[id] = plainFormat
	// The numbers are those of the built-in formats: ECMA-376 part 1, 18.8.30.
	switch n := style.NumFmt; {
	case style.CustomNumFmt != nil:
		code := strings.ToLower(literals.ReplaceAllString(*style.CustomNumFmt, ""))
		if clock := strings.ContainsAny(code, "hs:"); strings.ContainsAny(code, "yd") || !clock && strings.Contains(code, "m") {
			s.formats[id] = dateFormat
		} else if clock {
			s.formats[id] = clockFormat
		}
	case n >= 18 && n <= 21, n >= 32 && n <= 35, n >= 45 && n <= 47:
		s.formats[id] = clockFormat
	case n >= 14 && n <= 22, n >= 27 && n <= 36, n >= 50 && n <= 58:
		s.formats[id] = dateFormat
	}
	return s.formats[id], nil
}

// fillMerged repeats a cell that is merged down its column, as pandas writes the name of a series.
func (s *sheet) fillMerged() error {
	merged, err := s.book.GetMergeCells(s.name, true)
	if err != nil {
		return corrupt(err)
	}
	for _, m := range merged {
		left, top, err := excelize.CellNameToCoordinates(m.GetStartAxis())
		right, bottom, endErr := excelize.CellNameToCoordinates(m.GetEndAxis())
		if err != nil || endErr != nil || left != right || left > s.width {
			continue
		}
		for i := top; i < min(bottom, len(s.rows)); i++ {
			s.rows[i][left-1] = s.rows[top-1][left-1]
		}
	}
	return nil
}
