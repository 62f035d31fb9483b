package chains

import (
	"bufio"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mote/mote/internal/disk"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/internal/utf"
)

// Run is the CSV files of some chains, which mote or CmdStan wrote.
type Run struct {
	Files   []string
	Columns []string // as the files spell them: see [Columns]
	Fitted  Fitted
	Held    *Layout // nil unless the draws are in memory, and not in files

	rows []float64 // of those
}

// Open finds the chains of a run: a CSV, or those in a folder. If some there are named as mote names them, only those count.
func Open(path string) (*Run, error) {
	if disk.Holds(path) {
		return openHeld(path)
	}
	files, err := list(path)
	if err != nil {
		return nil, err
	}
	r := &Run{Files: files}
	if err := r.scan(files[0], func(*table) error { return nil }); err != nil {
		return nil, err
	}
	configuration := strings.TrimSuffix(files[0], filepath.Ext(files[0])) + configurationEnding
	if text, err := os.ReadFile(configuration); err == nil {
		var known struct{ Fitted Fitted }
		if err := json.Unmarshal(text, &known); err != nil {
			return nil, fmt.Errorf("%s: %w", configuration, err)
		}
		r.Fitted = known.Fitted
	}
	return r, nil
}

func list(path string) (files []string, err error) {
	isCSV := func(name string) bool { return strings.EqualFold(filepath.Ext(name), ".csv") }
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	case !info.IsDir() && isCSV(path):
		return []string{path}, nil
	case !info.IsDir():
		return nil, fmt.Errorf("%s is not a folder of chains or a chain's CSV; write the draws to a folder, since only those have names", path)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	numbered := slices.ContainsFunc(entries, func(e os.DirEntry) bool { return numberedChain.MatchString(e.Name()) })
	for _, e := range entries {
		if name := e.Name(); numberedChain.MatchString(name) || !numbered && isCSV(name) && name[0] != '.' {
			files = append(files, filepath.Join(path, name))
		}
	}
	if files == nil {
		return nil, fmt.Errorf("%s holds no CSV of draws; name the folder that a run wrote to", path)
	}
	return files, nil
}

// table is a chain's file, after its header.
type table struct {
	*csv.Reader
	lines, warmup int // before the header; and rows that are not draws
}

var setting = regexp.MustCompile(`^#\s*(\w+)\s*=\s*(\w+)`)

// scan checks a file's header, and gives read the rest.
func (r *Run) scan(path string, read func(t *table) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	t, text, settings := &table{}, bufio.NewReaderSize(utf.Reader(file), 1<<16), map[string]string{}
	for next, _ := text.Peek(1); string(next) == "#"; next, _ = text.Peek(1) {
		line, _ := text.ReadString('\n') // Any error comes again at the header.
		if match := setting.FindStringSubmatch(line); match != nil {
			settings[match[1]] = match[2]
		}
		t.lines++
	}
	if saved := settings["save_warmup"]; (saved == "1" || saved == "true") && settings["algorithm"] != "fixed_param" {
		iterations, _ := strconv.Atoi(settings["num_warmup"])
		thin, _ := strconv.Atoi(settings["thin"])
		t.warmup = (iterations + max(thin, 1) - 1) / max(thin, 1)
	}
	t.Reader = csv.NewReader(text)
	t.Comment, t.ReuseRecord = '#', true
	header, err := t.Read()
	switch {
	case err != nil:
		err = errors.New("there is no row of names, so this is no file of draws")
	case r.Columns == nil:
		r.Columns = slices.Clone(header)
	case !slices.Equal(header, r.Columns):
		err = fmt.Errorf("its columns are not those of %s; keep each run in a folder of its own", r.Files[0])
	default:
		err = read(t)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// Read returns some columns as [chain][draw][column], less any warm-up. A place below 0 gives zeros.
func (r *Run) Read(ctx context.Context, places []int) (values []float64, draws int, err error) {
	if r.Held != nil {
		return r.readHeld(places), r.Held.Draws, nil
	}
	chains := make([][]float64, len(r.Files))
	err = parallel.Try(len(chains), func(i int) error {
		return r.scan(r.Files[i], func(t *table) (err error) {
			chains[i], err = t.columns(ctx, places, len(chains))
			return err
		})
	})
	if err != nil {
		return nil, 0, err
	}
	draws = len(chains[0]) / len(places)
	for i, chain := range chains {
		if len(chain) == 0 {
			return nil, 0, fmt.Errorf("%s has no draws; run the chains again", r.Files[i])
		} else if len(chain) != len(chains[0]) {
			return nil, 0, fmt.Errorf("%s has %s, but %s has %d; a chain may have been cut short, so remove it or run them again",
				r.Files[0], phrase.Count(draws, "draw"), r.Files[i], len(chain)/len(places))
		}
	}
	return slices.Concat(chains...), draws, nil
}

func (t *table) columns(ctx context.Context, places []int, chains int) (values []float64, err error) {
	for row := 0; ctx.Err() == nil; row++ {
		cells, err := t.Read()
		switch e, malformed := errors.AsType[*csv.ParseError](err); {
		case malformed:
			return nil, fmt.Errorf("line %d: %w; the file may have been cut short", t.lines+e.Line, e.Err)
		case errors.Is(err, io.EOF):
			return values, nil
		case err != nil:
			return nil, err
		case row < t.warmup:
			continue
		}
		if len(values)+len(places) > cap(values) {
			if err := memory.Check("reading the draws", 2*8*int64(chains)*int64(len(values))); err != nil {
				return nil, err
			}
		}
		for _, place := range places {
			x := 0.0
			if place >= 0 {
				x, err = strconv.ParseFloat(strings.Replace(cells[place], "-nan", "nan", 1), 64)
			}
			if err != nil {
				line, _ := t.FieldPos(place)
				return nil, fmt.Errorf("line %d: %.40q is not a number", t.lines+line, cells[place])
			}
			values = append(values, x)
		}
	}
	return nil, ctx.Err()
}
