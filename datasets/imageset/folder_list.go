package imageset

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mote/mote/datasets/internal/decode"
	"github.com/mote/mote/datasets/internal/input"
)

// listing is the files below a folder, by their paths from it, with slashes.
type listing struct {
	root                       string
	pictures, metadata, others []string
	captions                   []string // the files that each hold one, once they are read
}

func (l *listing) path(name string) string { return filepath.Join(l.root, filepath.FromSlash(name)) }

func listFolder(ctx context.Context, root string) (*listing, error) {
	l := &listing{root: root}
	return l, l.walk(ctx, "", nil)
}

// walk follows links, except those to a folder that it is already in.
func (l *listing) walk(ctx context.Context, folder string, above []fs.FileInfo) error {
	info, err := os.Stat(l.path(folder))
	looped := err == nil && slices.ContainsFunc(above, func(other fs.FileInfo) bool { return os.SameFile(info, other) })
	if looped || isModelFolder(l.path(folder)) {
		return nil
	}
	entries, err := os.ReadDir(l.path(folder))
	if err != nil {
		return fmt.Errorf("%s: %w", l.path(folder), input.Explain(err))
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return naturalOrder(a.Name(), b.Name()) })
	for _, entry := range entries {
		name, lower := path.Join(folder, entry.Name()), strings.ToLower(entry.Name())
		isLink := entry.Type() == fs.ModeSymlink
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case lower[0] == '.', slices.Contains(systemFiles, lower):
		case entry.IsDir(), isLink && input.IsFolder(l.path(name)):
			if err := l.walk(ctx, name, append(above, info)); err != nil {
				return err
			}
		case !isLink && !entry.Type().IsRegular():
		case decode.PictureName.MatchString(path.Ext(lower)):
			l.pictures = append(l.pictures, name)
		case lower == "metadata.csv", lower == "metadata.jsonl", lower == "metadata.parquet", lower == "metadata.xlsx":
			l.metadata = append(l.metadata, name)
		default:
			l.others = append(l.others, name)
		}
	}
	return nil
}

var systemFiles = []string{"__macosx", "thumbs.db", "desktop.ini", "@eadir", "lost+found"}

// isModelFolder reports whether a folder holds a model or a run, whose pictures are not data.
func isModelFolder(folder string) bool {
	return slices.ContainsFunc([]string{"model_index.json", "training/run.json"}, func(name string) bool {
		_, err := os.Stat(filepath.Join(folder, name))
		return err == nil
	})
}

// naturalOrder compares bytes, and runs of digits by value: 2.png precedes 10.png.
func naturalOrder(a, b string) int {
	const digits = "0123456789"
	x, y := a, b
	for x != "" && y != "" {
		restX, restY := strings.TrimLeft(x, digits), strings.TrimLeft(y, digits)
		order := cmp.Compare(x[0], y[0])
		if len(restX) == len(x) || len(restY) == len(y) {
			restX, restY = x[1:], y[1:]
		} else {
			m, n := strings.TrimLeft(x[:len(x)-len(restX)], "0"), strings.TrimLeft(y[:len(y)-len(restY)], "0")
			order = cmp.Or(cmp.Compare(len(m), len(n)), cmp.Compare(m, n))
		}
		if order != 0 {
			return order
		}
		x, y = restX, restY
	}
	return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(a, b))
}

// group is the pictures below one folder.
type group struct {
	folder   string // with its final slash, unless it is the root
	pictures []string
}

func (g group) name() string { return path.Base(g.folder) }

// subfolder returns the folder of the group that holds a picture, or "".
func (g group) subfolder(picture string) string {
	name, _, _ := strings.Cut(picture[len(g.folder):], "/")
	if len(g.folder)+len(name) == len(picture) {
		return ""
	}
	return name
}

// parts returns the group's subfolders, and the pictures that are in none.
func (g group) parts() (folders []group, loose []string) {
	for _, picture := range g.pictures {
		name := g.subfolder(picture)
		if name == "" {
			loose = append(loose, picture)
			continue
		}
		if len(folders) == 0 || folders[len(folders)-1].name() != name {
			folders = append(folders, group{folder: g.folder + name + "/"})
		}
		last := &folders[len(folders)-1]
		last.pictures = append(last.pictures, picture)
	}
	return folders, loose
}

// unwrapped descends through folders that hold nothing but one other.
func (g group) unwrapped() group {
	if folders, loose := g.parts(); len(folders) == 1 && loose == nil {
		return folders[0].unwrapped()
	}
	return g
}

var (
	trainFolders = []string{"train", "training"}
	testFolders  = []string{"test", "testing", "validation", "valid", "val"} // the best first
)

// splits returns the training pictures, the folders that could be the test split,
// and the pictures that belong to no split.
func (g group) splits() (train group, tests []group, unused []string) {
	g = g.unwrapped()
	folders, _ := g.parts()
	named := func(names []string) (found []group) {
		for _, name := range names {
			for _, folder := range folders {
				if strings.EqualFold(folder.name(), name) {
					found = append(found, folder)
				}
			}
		}
		return found
	}
	without := func(groups []group) []string {
		return slices.DeleteFunc(slices.Clone(g.pictures), func(picture string) bool {
			return slices.ContainsFunc(groups, func(other group) bool { return strings.HasPrefix(picture, other.folder) })
		})
	}
	trains, tests := named(trainFolders), named(testFolders)
	rest := without(tests)
	// Beside other folders and no test split, "train" is a class, as "car" is.
	if len(trains) > 0 && (len(tests) > 0 || len(folders) == 1 || hasSubfolders(trains[0])) {
		return trains[0], tests, without(append(trains[:1], tests...))
	}
	if len(rest) == 0 {
		return tests[0], nil, without(tests[:1])
	}
	return group{g.folder, rest}, tests, nil
}

func hasSubfolders(g group) bool {
	folders, _ := g.parts()
	return len(folders) > 0
}
