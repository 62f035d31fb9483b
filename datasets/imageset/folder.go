package imageset

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/unicode/norm"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/decode"
	"github.com/mote/mote/internal/phrase"
)

const (
	largestKept = 128 // the longest side at which pictures of one size keep it by default
	defaultSide = 64
)

// folder is a folder of pictures that is being read.
type folder struct {
	*listing
	entries   map[string]entry // nil without metadata or captions
	captioned bool
	classes   []string
}

func (l *loader) loadFolder(ctx context.Context, files *listing) (err error) {
	f := &folder{listing: files}
	l.files = files
	if err := l.readEntries(ctx, f); err != nil {
		return err
	}
	trainGroup, tests, unused := group{pictures: files.pictures}.splits()
	if len(files.others) > 0 {
		l.note("Skipped %s not named as PNG, JPEG, WebP, BMP or TIFF, such as %s",
			phrase.Count(len(files.others), "file"), f.path(files.others[0]))
	}
	if len(unused) > 0 {
		l.note("Skipped %s outside %s, such as %s", phrase.Count(len(unused), "picture"), f.path(trainGroup.folder), f.path(unused[0]))
	}
	train, err := f.trainingSplit(trainGroup.unwrapped(), tests, l.Labels == "")
	if err != nil {
		return err
	}
	var test datasets.Images
	for _, g := range tests {
		if !l.wantTest || l.hasTest {
			l.note("Skipped %s", f.path(g.folder))
		} else if test, err = f.describe(g, true); err != nil {
			l.note("Skipped %s, which cannot be the test split: %v", f.path(g.folder), err)
		} else {
			l.hasTest = true
		}
	}

	return l.decodeSplits(ctx, files, train, test)
}

// trainingSplit settles the classes, and describes the pictures.
func (f *folder) trainingSplit(g group, tests []group, needClasses bool) (datasets.Images, error) {
	names := map[string]bool{}
	for _, picture := range g.pictures {
		names[cmp.Or(f.entries[picture].label, norm.NFC.String(g.subfolder(picture)))] = true
	}
	if names[""] && len(names) > 1 && needClasses && f.entries == nil {
		folders, loose := g.parts()
		return datasets.Images{}, fmt.Errorf("%s is in no class folder, though others are, such as %s; "+
			"move it into one, or name one folder as the data", f.path(loose[0]), f.path(folders[0].folder))
	}
	if !names[""] && len(names) > 1 && needClasses {
		f.classes = slices.SortedFunc(maps.Keys(names), naturalOrder)
	}
	// Beside captions, subfolders may be mere shards, and are classes only if they can be.
	if f.captioned && f.entries[g.pictures[0]].label == "" {
		if len(f.classes) > datasets.MaxClasses || len(tests) > 0 && !f.fits(tests[0]) {
			f.classes = nil
		}
	}
	if len(f.classes) > datasets.MaxClasses {
		return datasets.Images{}, fmt.Errorf("%s: there are %d classes, and the limit is %d; put the pictures in fewer folders",
			f.root, len(f.classes), datasets.MaxClasses)
	}
	return f.describe(g, false)
}

func (f *folder) fits(test group) bool {
	_, err := f.describe(test, true)
	return err == nil
}

// describe returns a split without its pixels.
func (f *folder) describe(g group, isTest bool) (datasets.Images, error) {
	im := datasets.Images{Count: len(g.pictures), Files: g.pictures, Classes: len(f.classes), ClassNames: f.classes}
	for _, picture := range g.pictures {
		e, listed := f.entries[picture]
		if f.entries != nil && !listed {
			return datasets.Images{}, fmt.Errorf("%s has no entry in %s; add one, or move the picture away",
				f.path(picture), f.metadataFor(picture))
		}
		if f.captioned {
			im.Captions = append(im.Captions, e.caption)
		}
		if f.classes == nil {
			continue
		}
		// The test split may lie at another depth, so its class is any folder that has the name of one.
		names := []string{cmp.Or(e.label, g.subfolder(picture))}
		if isTest && e.label == "" {
			names = strings.Split(path.Dir(picture[len(g.folder):]), "/")
		}
		label, found := 0, false
		for i := 0; i < len(names) && !found; i++ {
			label, found = slices.BinarySearchFunc(f.classes, norm.NFC.String(names[i]), naturalOrder)
		}
		if !found {
			return datasets.Images{}, fmt.Errorf("%s is in none of the training classes", f.path(picture))
		}
		im.Labels = append(im.Labels, label)
	}
	return im, nil
}

// metadataFor returns the path of the metadata nearest above a picture.
func (f *folder) metadataFor(picture string) string {
	for folder := picture; folder != "."; {
		folder = path.Dir(folder)
		if i := slices.IndexFunc(f.metadata, func(name string) bool { return path.Dir(name) == folder }); i >= 0 {
			return f.path(f.metadata[i])
		}
	}
	return "any metadata file"
}

// defaultFormat keeps a small size that most of the pictures have. Otherwise it is
// a square that most can fill, and that a U-Net can halve three times.
func defaultFormat(infos []decode.Info) datasets.Format {
	sizes, sides, channels := map[datasets.Format]int{}, make([]int, len(infos)), decode.ChannelsOf(infos...)
	for i, p := range infos {
		size := datasets.Format{Height: p.Height, Width: p.Width, Channels: channels}
		sizes[size]++
		if 2*sizes[size] > len(infos) && max(p.Height, p.Width) <= largestKept {
			return size
		}
		sides[i] = min(p.Height, p.Width)
	}
	slices.Sort(sides)
	side := min(max(sides[len(sides)/2]/8*8, 8), defaultSide)
	return datasets.Format{Height: side, Width: side, Channels: channels}
}

func describeConversion(infos []decode.Info, f datasets.Format) string {
	const resized, turned = "resized", "turned upright"
	counts := map[string]int{}
	for _, p := range infos {
		counts[p.Form]++
		if p.Width != f.Width || p.Height != f.Height {
			counts[resized]++
		}
		if p.Orientation != decode.Upright {
			counts[turned]++
		}
	}
	var parts []string
	for _, what := range []string{"RGB", "grey", "RGBA", "palette", decode.DeepForm, "CMYK", resized, turned} {
		if counts[what] > 0 {
			parts = append(parts, humanize.Comma(int64(counts[what]))+" "+what)
		}
	}
	return fmt.Sprintf("Read %s as %v: %s", phrase.Count(len(infos), "picture"), f, strings.Join(parts, ", "))
}
