package tabular

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/mote/mote/internal/memory"
)

const zipMagic = "PK\x03\x04"

// openWorkbook opens the chosen sheet, or else the first that suits the options best.
func openWorkbook(ctx context.Context, content string, o Options) (f *File, err error) {
	defer recoverCorrupt(&err)
	// A sheet takes up to about this many times its XML in memory. With equal limits, none goes to a temporary file.
	const growth = 16
	most := memory.Limit() / growth
	options := excelize.Options{RawCellValue: true, UnzipSizeLimit: most, UnzipXMLSizeLimit: most}
	book, err := excelize.OpenReader(strings.NewReader(content), options)
	if err != nil {
		return nil, fmt.Errorf("the file is a zip archive, but no .xlsx that can be read (%.200s); unpack it, or save it again", err.Error())
	}
	defer func() { _ = book.Close() }()
	sheets := book.GetSheetList()
	if len(sheets) == 0 {
		return nil, ErrFormat
	}
	if o.Sheet != "" {
		found := Matches(sheets, o.Sheet)
		if found == nil {
			return nil, fmt.Errorf("there is no sheet %q; the sheets are %.40q", o.Sheet, sheets)
		}
		return openSheet(ctx, book, sheets[found[0]], o)
	}
	return chooseSheet(ctx, book, slices.DeleteFunc(sheets, func(sheet string) bool { return !showsRows(book, sheet) }), o)
}

// showsRows is false for a sheet that is hidden or empty, or is a chart.
func showsRows(book *excelize.File, sheet string) bool {
	if visible, err := book.GetSheetVisible(sheet); err == nil && !visible {
		return false
	}
	rows, err := book.Rows(sheet)
	if err != nil {
		return false
	}
	defer func() { _ = rows.Close() }()
	return rows.Next()
}

// chooseSheet passes over covers and notes. It returns the first sheet that has a wanted column
// or, if none is wanted, numbers; and failing that, the longest.
func chooseSheet(ctx context.Context, book *excelize.File, sheets []string, o Options) (*File, error) {
	var fallback *File
	for i, sheet := range sheets {
		f, err := openSheet(ctx, book, sheet, o)
		if errors.Is(err, ErrNoRows) || errors.Is(err, ErrNoHeader) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("sheet %.40q: %w", sheet, err)
		}
		if len(sheets) > 1 {
			others := slices.Delete(slices.Clone(sheets), i, i+1)
			f.Warnings = append(f.Warnings, fmt.Sprintf("the sheet %.40q was read, and not %.40q", sheet, others))
		}
		if f.hasWantedData(o) {
			return f, nil
		}
		if fallback == nil || len(f.top) > len(fallback.top) {
			fallback = f
		}
	}
	if fallback == nil {
		return nil, ErrNoRows
	}
	return fallback, nil
}

func (f *File) hasWantedData(o Options) bool {
	if slices.ContainsFunc(o.Names, func(name string) bool { return name != "" }) {
		return slices.ContainsFunc(f.Names, o.wants)
	}
	const fewestRows = 3 // A cover may have a year or a version.
	return o.Verbatim || slices.Contains(f.kinds, Number) && len(f.top) >= fewestRows
}

// openSheet reads a sheet as the CSV file that holds its values, so that one set of rules finds titles and headers.
func openSheet(ctx context.Context, book *excelize.File, name string, o Options) (*File, error) {
	properties, err := book.GetWorkbookProps()
	if err != nil {
		return nil, corrupt(err)
	}
	s := sheet{book: book, name: name, from1904: properties.Date1904 != nil && *properties.Date1904, formats: map[int]timeFormat{}}
	text, err := s.csv(ctx)
	if err != nil {
		return nil, err
	}
	f, err := openText(text, ',', o)
	if err != nil {
		return nil, err
	}
	return f, f.readTop()
}
