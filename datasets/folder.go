package datasets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/semaphore"
	"golang.org/x/text/unicode/norm"

	"github.com/mote/mote/internal/parallel"
)

const (
	largestKept  = 128 // the longest side at which pictures of one size keep it by default
	defaultSide  = 64
	pixelsAtOnce = 1 << 26 // that are being decoded, whatever the number of threads
)

// folder is a folder of pictures that is being read.
type folder struct {
	*listing
	entries map[string]entry // nil without metadata
	classes []string
}

func (l *loader) loadFolder(ctx context.Context, files *listing) (err error) {
	f := &folder{listing: files}
	l.files = files
	if f.entries, err = readMetadata(ctx, files, l.CaptionColumn); err != nil {
		return err
	}
	trainGroup, tests, unused := group{pictures: files.pictures}.splits()
	if len(files.others) > 0 {
		l.note("Skipped %s not named as PNG, JPEG, WebP, BMP or TIFF, such as %s", counted(len(files.others), "file"), f.path(files.others[0]))
	}
	if len(unused) > 0 {
		l.note("Skipped %s outside %s, such as %s", counted(len(unused), "picture"), f.path(trainGroup.folder), f.path(unused[0]))
	}
	train, err := f.trainingSplit(trainGroup.unwrapped(), tests, l.Labels == "")
	if err != nil {
		return err
	}
	var test Images
	for _, g := range tests {
		if !l.wantTest || l.hasTest {
			l.note("Skipped %s", f.path(g.folder))
		} else if test, err = f.describe(g, true); err != nil {
			l.note("Skipped %s, which cannot be the test split: %v", f.path(g.folder), err)
		} else {
			l.hasTest = true
		}
	}

	l.beginDecoding(train.Count + test.Count)
	infos, err := f.inspectAll(ctx, slices.Concat(train.Files, test.Files))
	if err != nil {
		return err
	}
	format := l.Format.or(l.Preferred).or(defaultFormat(infos[:train.Count]))
	if err := format.checkPicture(); err != nil {
		return err
	}
	l.Notes = slices.Insert(l.Notes, 0, describeConversion(infos, format))
	if l.Train, err = l.decodeAll(ctx, f, train, infos, format); err == nil && l.hasTest {
		l.Held, err = l.decodeAll(ctx, f, test, infos[train.Count:], format)
	}
	return err
}

// trainingSplit settles the classes, and describes the pictures.
func (f *folder) trainingSplit(g group, tests []group, needClasses bool) (Images, error) {
	names := map[string]bool{}
	for _, picture := range g.pictures {
		names[cmp.Or(f.entries[picture].label, norm.NFC.String(g.subfolder(picture)))] = true
	}
	if names[""] && len(names) > 1 && needClasses && f.entries == nil {
		folders, loose := g.parts()
		return Images{}, fmt.Errorf("%s is in no class folder, though others are, such as %s; move it into one, or name one folder as the data",
			f.path(loose[0]), f.path(folders[0].folder))
	}
	if !names[""] && len(names) > 1 && needClasses {
		f.classes = slices.SortedFunc(maps.Keys(names), naturalOrder)
	}
	// Beside captions, subfolders may be mere shards, and are classes only if they can be.
	if e := f.entries[g.pictures[0]]; e.caption != "" && e.label == "" {
		if len(f.classes) > MaxClasses || len(tests) > 0 && !f.fits(tests[0]) {
			f.classes = nil
		}
	}
	if len(f.classes) > MaxClasses {
		return Images{}, fmt.Errorf("%s: there are %d classes, and the limit is %d; put the pictures in fewer folders", f.root, len(f.classes), MaxClasses)
	}
	return f.describe(g, false)
}

func (f *folder) fits(test group) bool {
	_, err := f.describe(test, true)
	return err == nil
}

// describe returns a split without its pixels.
func (f *folder) describe(g group, isTest bool) (Images, error) {
	im := Images{Count: len(g.pictures), Files: g.pictures, Classes: len(f.classes), ClassNames: f.classes}
	for _, picture := range g.pictures {
		e, listed := f.entries[picture]
		if f.entries != nil && !listed {
			return Images{}, fmt.Errorf("%s has no entry in %s; add one, or move the picture away", f.path(picture), f.metadataFor(picture))
		}
		if e.caption != "" {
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
			return Images{}, fmt.Errorf("%s is in none of the training classes", f.path(picture))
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

// inspectAll reads every header before any picture is decoded, so that most faults are named at once.
func (f *folder) inspectAll(ctx context.Context, pictures []string) ([]pictureInfo, error) {
	infos, faults := make([]pictureInfo, len(pictures)), make([]error, len(pictures))
	if err := parallel.Try(len(pictures), func(i int) error {
		infos[i], faults[i] = inspect(ctx, f.path(pictures[i]))
		return ctx.Err()
	}); err != nil {
		return nil, err
	}
	var faulty []string
	for i, fault := range faults {
		if fault != nil {
			faulty = append(faulty, pictures[i])
		}
	}
	if len(faulty) > 1 {
		return nil, fmt.Errorf("%w (%d more cannot be read, such as %s)",
			orMoveAway(cmp.Or(faults...)), len(faulty)-1, strings.Join(faulty[1:min(len(faulty), 4)], ", "))
	} else if len(faulty) == 1 {
		return nil, orMoveAway(cmp.Or(faults...))
	}
	return infos, nil
}

// orMoveAway adds a second mend, or a first to an error of the system's.
func orMoveAway(err error) error {
	if _, ok := errors.AsType[syscall.Errno](err); ok {
		return fmt.Errorf("%w; make the file readable, or move it away", err)
	}
	return fmt.Errorf("%w, or move it away", err)
}

func (l *loader) decodeAll(ctx context.Context, f *folder, im Images, infos []pictureInfo, format Format) (*Images, error) {
	room := semaphore.NewWeighted(pixelsAtOnce)
	return l.fill(ctx, im, format, func(fit *fitter, i int) ([]uint8, error) {
		info := infos[i]
		weight := int64(min(info.width*info.height, pixelsAtOnce))
		if err := room.Acquire(ctx, weight); err != nil {
			return nil, err
		}
		defer room.Release(weight)
		picture, err := info.decode(ctx, f.path(im.Files[i]))
		if err != nil {
			return nil, orMoveAway(err)
		}
		return fit.fit(picture, info.orientation), nil
	})
}

// defaultFormat keeps a small size that most of the pictures have. Otherwise it is
// a square that most can fill, and that a U-Net can halve three times.
func defaultFormat(infos []pictureInfo) Format {
	sizes, sides, channels := map[Format]int{}, make([]int, len(infos)), channelsOf(infos...)
	for i, p := range infos {
		size := Format{p.height, p.width, channels}
		if sizes[size]++; 2*sizes[size] > len(infos) && max(p.height, p.width) <= largestKept {
			return size
		}
		sides[i] = min(p.height, p.width)
	}
	slices.Sort(sides)
	side := min(max(sides[len(sides)/2]/8*8, 8), defaultSide)
	return Format{side, side, channels}
}

func channelsOf(infos ...pictureInfo) int {
	if slices.ContainsFunc(infos, func(p pictureInfo) bool { return !p.grey }) {
		return 3
	}
	return 1
}

func describeConversion(infos []pictureInfo, f Format) string {
	const resized, turned = "resized", "turned upright"
	counts := map[string]int{}
	for _, p := range infos {
		counts[p.form]++
		if p.width != f.Width || p.height != f.Height {
			counts[resized]++
		}
		if p.orientation != 1 {
			counts[turned]++
		}
	}
	var parts []string
	for _, what := range []string{"RGB", "grey", "RGBA", "palette", "16-bit", "CMYK", resized, turned} {
		if counts[what] > 0 {
			parts = append(parts, humanize.Comma(int64(counts[what]))+" "+what)
		}
	}
	return fmt.Sprintf("Read %s as %v: %s", counted(len(infos), "picture"), f, strings.Join(parts, ", "))
}
