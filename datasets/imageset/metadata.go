package imageset

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/mote/mote/datasets/internal/celltext"
	"github.com/mote/mote/datasets/internal/input"
	"github.com/mote/mote/datasets/internal/tabular"
	"github.com/mote/mote/internal/config"
)

const fileColumn = "file_name"

// entry is what a metadata file says about a picture.
type entry struct {
	caption, label string
	file           string
	line           int
}

// record is a row of CSV or an object of JSON Lines.
type record struct {
	line  int
	cells map[string]string
}

// readMetadata returns the entries of all of a folder's metadata files by picture, or nil if it has none.
func readMetadata(ctx context.Context, l *listing, captionColumn string) (map[string]entry, error) {
	if l.metadata == nil {
		if captionColumn != "" {
			return nil, fmt.Errorf("%s has no metadata.csv or metadata.jsonl to take the column %q from; add one", l.root, captionColumn)
		}
		return nil, nil
	}
	m := metadata{listing: l, captionColumn: captionColumn, byName: map[string]string{}, entries: map[string]entry{}}
	for _, picture := range l.pictures {
		m.byName[norm.NFC.String(picture)] = picture // macOS spells accents in another way
	}
	for i, file := range l.metadata {
		captioned, err := input.Read(ctx, l.path(file), func(in *input.File) (bool, error) { return m.add(ctx, file, in) })
		if err != nil {
			return nil, err
		}
		if i > 0 && captioned != m.captioned {
			return nil, fmt.Errorf("only one of %s and %s has captions; give both a column named text", l.path(l.metadata[0]), l.path(file))
		}
		m.captioned = captioned
	}
	return m.entries, nil
}

type metadata struct {
	*listing
	captionColumn string
	captioned     bool
	byName        map[string]string
	entries       map[string]entry
}

// add takes the entries of one file, and reports whether they have captions.
func (m *metadata) add(ctx context.Context, file string, in *input.File) (bool, error) {
	content, err := in.Content()
	if err != nil {
		return false, err
	}
	ending := strings.ToLower(path.Ext(file))
	if (ending == ".csv" || ending == ".jsonl") && !utf8.ValidString(content) {
		line := 1 + slices.IndexFunc(strings.Split(content, "\n"), func(line string) bool { return !utf8.ValidString(line) })
		return false, fmt.Errorf("line %d: the text is not UTF-8; save the file as UTF-8", line)
	}
	var records []record
	if ending == ".jsonl" {
		records, err = jsonRecords(content)
	} else {
		records, err = tableRecords(ctx, content)
	}
	if err != nil {
		return false, err
	}
	if len(records) == 0 {
		return false, errors.New("there are no entries; add one for each picture")
	}
	columns, err := chooseColumns(records[0], m.captionColumn)
	if err != nil {
		return false, err
	}
	for _, r := range records {
		if err := m.addRecord(file, r, columns); err != nil {
			return false, fmt.Errorf("line %d: %w", r.line, err)
		}
	}
	return columns.caption != "", nil
}

func (m *metadata) addRecord(file string, r record, c metadataColumns) error {
	name := r.cells[c.file]
	picture, ok := m.byName[norm.NFC.String(path.Join(path.Dir(file), strings.ReplaceAll(name, `\`, "/")))]
	first, doubled := m.entries[picture]
	e := entry{file: file, line: r.line}
	if c.caption != "" {
		e.caption = r.cells[c.caption]
	}
	if c.label != "" {
		e.label = norm.NFC.String(r.cells[c.label])
	}
	switch {
	case name == "":
		return fmt.Errorf("there is no %s; add one", fileColumn)
	case !ok:
		return fmt.Errorf("there is no picture %.200q below %s; mend the name, with its letter case and ending, or remove the entry",
			name, filepath.Dir(m.path(file)))
	case doubled && first.file == file:
		return fmt.Errorf("%q already has an entry, on line %d; remove one", name, first.line)
	case doubled:
		return fmt.Errorf("%q already has an entry, on line %d of %s; remove one", name, first.line, m.path(first.file))
	case c.caption != "" && e.caption == "":
		return fmt.Errorf("%q has no caption under %q; give it one", name, c.caption)
	case c.label != "" && e.label == "":
		return fmt.Errorf("%q has no label; give it one", name)
	}
	m.entries[picture] = e
	return nil
}

type metadataColumns struct{ file, caption, label string }

func chooseColumns(r record, caption string) (c metadataColumns, err error) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(r.cells)), func(name string) bool { return name == "" })
	find := func(choices ...string) string {
		for _, choice := range choices {
			if found := tabular.Matches(names, choice); found != nil {
				return names[found[0]]
			}
		}
		return ""
	}
	c = metadataColumns{find(fileColumn), find("text", "caption", "prompt", "captions"), find("label")}
	others := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return name == c.file || name == c.label || celltext.IsNumber(r.cells[name])
	})
	switch {
	case c.file == "":
		return c, fmt.Errorf("line %d: there is no %s among %.40q; name each picture under that key", r.line, fileColumn, names)
	case caption != "":
		if c.caption = find(caption); c.caption == "" {
			return c, fmt.Errorf("there is no column %q; the columns are %.40q", caption, names)
		}
	case c.caption != "", c.label != "":
	case len(others) == 1:
		c.caption = others[0]
	default:
		return c, fmt.Errorf("no column is named text, caption, prompt or label; rename or choose the one with the captions among %.40q", names)
	}
	if c.label == c.caption {
		c.label = ""
	}
	return c, nil
}

// tableRecords takes as the header the first row that names the files' column.
func tableRecords(ctx context.Context, content string) (records []record, err error) {
	f, err := tabular.Open(ctx, content, tabular.Options{Names: []string{fileColumn}, Verbatim: true})
	if errors.Is(err, tabular.ErrNoHeader) {
		return nil, fmt.Errorf("%w; begin the file with the line %s,text", err, fileColumn)
	} else if err != nil {
		return nil, err
	}
	for i, name := range f.Names {
		if name != "" && slices.Contains(f.Names[:i], name) {
			return nil, fmt.Errorf("two columns are named %q; rename one", name)
		}
	}
	for row, err := range f.Rows() {
		if err != nil {
			return nil, err
		}
		if len(row.Cells) > len(f.Names) {
			return nil, fmt.Errorf("line %d: there are %d cells for %d columns; put a caption that holds the separator in double quotes",
				row.Line, len(row.Cells), len(f.Names))
		}
		r := record{row.Line, map[string]string{}}
		for i, cell := range append(row.Cells, make([]string, len(f.Names)-len(row.Cells))...) {
			r.cells[f.Names[i]] = cell
		}
		records = append(records, r)
	}
	return records, nil
}

func jsonRecords(text string) (records []record, err error) {
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	for i, row := range strings.Split(text, "\n") {
		if row = strings.TrimSpace(row); row == "" {
			continue
		}
		members, err := config.Members([]byte(row))
		if errors.Is(err, config.ErrRepeatedKey) {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		} else if err != nil {
			return nil, fmt.Errorf(`line %d: %.40q is not a JSON object; write one on each line, as {"file_name": "1.png", "text": "a cat"}`,
				i+1, row)
		}
		r := record{i + 1, map[string]string{}}
		for key, member := range members {
			var value any
			_ = json.Unmarshal(member, &value) // Only a number that is too large fails, and it is no caption.
			r.cells[key] = strings.TrimSpace(jsonText(value))
		}
		records = append(records, r)
	}
	return records, nil
}

// jsonText returns a value as a cell. Of several captions it takes the first.
func jsonText(value any) string {
	switch v := value.(type) {
	case string, float64, bool:
		return fmt.Sprint(v)
	case []any:
		if len(v) > 0 {
			return jsonText(v[0])
		}
	}
	return ""
}
