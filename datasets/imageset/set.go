package imageset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/arrays"
	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/internal/phrase"
)

// mostInMemory is the size in bytes above which [Open] keeps images on disk.
var mostInMemory int64 = 256 << 20

const (
	heldOneIn   = 20
	mostHeld    = 1000
	fewestSplit = 40 // a smaller set has no image to spare
)

// Set is images to train on, and others to judge a model by.
type Set struct {
	// Train and Held are nil for a source that [HoldsNumbers].
	Train *datasets.Images
	// Held is the source's test split or else, unless [Options.KeepAll] is set, one
	// image in 20 and at most 1,000, which Train then lacks. The choice depends only
	// on the number of images and their labels. Held is nil for a set of under 40
	// images, and if the test split of IDX or CIFAR files cannot be read.
	Held *datasets.Images
	// Test tells whether Held is the source's own test split.
	Test bool
	// Kept and HeldPlaces say where the source has each example of the two, if it was split.
	Kept, HeldPlaces []int
	// Notes tell the user what was converted, skipped and held out.
	Notes []string

	examples, heldExamples *datasets.Examples // nil if the images are all that there is

	given   *Set // nil without pairs
	numbers *arrays.File
	spools  []*os.File
	labels  string   // the file that replaced the source's own
	files   *listing // nil unless the source is a folder of pictures
}

// Open reads the same sources as [Load], with images held out. Memory is bounded:
// images of over 256 MiB in all have no Pixels, and stay on disk until Close.
func Open(ctx context.Context, source string, opts Options) (*Set, error) {
	// The test split's own labels would not be those of a labels file.
	l := &loader{Options: opts, mostInMemory: mostInMemory, wantTest: opts.Labels == ""}
	err := l.load(ctx, source)
	if err == nil && !l.hasTest && !opts.KeepAll {
		err = l.holdOut()
	}
	if err == nil && opts.Given != "" {
		err = l.pair(ctx)
	}
	if err != nil {
		return nil, cmp.Or(err, l.Close())
	}
	l.Test = l.hasTest && l.Held != nil
	if l.Test {
		l.note("Holding out the test split, of %s", phrase.Count(l.Held.Count, "image"))
	}
	return &l.Set, nil
}

// Examples returns the two splits of a source of any kind, at their full depth. held may be nil.
func (s *Set) Examples() (train, held *datasets.Examples) {
	if s.examples != nil {
		return s.examples, s.heldExamples
	}
	return s.Train.Examples(), s.Held.Examples()
}

// Reads reports whether path is one of the set's pictures, or a file of its captions or labels.
func (s *Set) Reads(path string) bool {
	target, err := os.Stat(path)
	if err != nil {
		return false
	}
	isTarget := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && os.SameFile(info, target)
	}
	if s.given != nil && s.given.Reads(path) {
		return true
	}
	files := cmp.Or(s.files, &listing{})
	names := slices.Concat(files.metadata, files.captions, files.pictures)
	return isTarget(s.labels) || slices.ContainsFunc(names, func(name string) bool { return isTarget(files.path(name)) })
}

// Close frees the disk space of a large set.
func (s *Set) Close() (err error) {
	for _, file := range s.spools {
		err = errors.Join(err, file.Close())
		_ = os.Remove(file.Name()) // already gone, except on Windows
	}
	if s.numbers != nil {
		err = errors.Join(err, s.numbers.Close())
	}
	if s.given != nil {
		err = errors.Join(err, s.given.Close())
	}
	s.spools, s.numbers, s.given = nil, nil, nil
	return err
}

func (s *Set) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// holdOut moves images from Train to Held.
func (s *Set) holdOut() (err error) {
	examples, _ := s.Examples()
	if examples.Count < fewestSplit {
		return nil
	}
	kept, held := chooseHeld(examples)
	if len(held) == 0 {
		return nil
	}
	s.note("Holding out %s of the %s", humanize.Comma(int64(len(held))), phrase.Count(examples.Count, examples.Noun()))
	s.Kept, s.HeldPlaces = kept, held
	if s.examples != nil {
		s.examples, s.heldExamples = examples.View(kept), examples.View(held)
	}
	all := s.Train
	if all == nil {
		return nil
	}
	s.Train = all.View(kept)
	if all.Store != nil {
		s.Held = all.View(held)
		return nil
	}
	if s.Held, err = all.Subset(held); err != nil {
		return err
	}
	size := all.ImageSize()
	for i, index := range kept { // in place, to need no second copy
		copy(all.Pixels[i*size:], all.Pixels[index*size:][:size])
	}
	s.Train.Pixels, s.Train.Store, s.Train.Places = all.Pixels[:len(kept)*size], nil, nil
	return nil
}

// chooseHeld lines the images up by class and draws one from each stretch, so that classes
// give their share. A fixed step could keep time with a pattern in the order. Resumed
// runs rely on this choice, so it must never change.
func chooseHeld(data datasets.Data) (kept, held []int) {
	im := data.Examples()
	class := func(i int) int {
		if im.Labels == nil {
			return 0
		}
		return im.Labels[i]
	}
	order, members := lists.Range(im.Count), make([]int, max(im.Classes, 1))
	slices.SortStableFunc(order, func(a, b int) int { return class(a) - class(b) })
	for i := range im.Count {
		members[class(i)]++
	}
	count, random, isHeld := min(im.Count/heldOneIn, mostHeld), rand.NewPCG(0, 0), make([]bool, im.Count)
	for k := range count {
		stretch := order[k*im.Count/count : (k+1)*im.Count/count]
		if i := stretch[random.Uint64()%uint64(len(stretch))]; members[class(i)] > 1 {
			isHeld[i] = true
			members[class(i)]--
		}
	}
	for i := range im.Count {
		if isHeld[i] {
			held = append(held, i)
		} else {
			kept = append(kept, i)
		}
	}
	return kept, held
}

// offerTest takes the test split of a source of arrays. Training does not need it, so a
// fault is only noted; and nothing else is held out, so mending it does not change Train.
func (l *loader) offerTest(test *datasets.Images, err error) {
	l.hasTest = true
	switch {
	case err != nil:
		l.note("No images are held out, as the test split cannot be read: %v", err)
	case test.Format() != l.Train.Format(), l.Train.Labels != nil && (test.Labels == nil || test.Classes > l.Train.Classes):
		l.note("No images are held out, as the test split lacks the size or the classes of the training split")
	default:
		l.Held = test
		test.Classes = l.Train.Classes
		if l.Train.Labels == nil {
			test.Labels = nil
		}
	}
}
