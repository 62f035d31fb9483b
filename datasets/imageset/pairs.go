package imageset

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/arrays"
)

// pair gives each of the set's examples its partner in [Options.Given].
func (l *loader) pair(ctx context.Context) (err error) {
	train, held := l.Examples()
	if l.given, err = l.openGiven(ctx, train); err != nil {
		return err
	}
	given, givenHeld := l.given.Examples()
	kept, heldPlaces := l.Kept, l.HeldPlaces
	switch count := train.Count + len(heldPlaces); {
	case l.files != nil && l.given.files != nil:
		if kept, heldPlaces, err = l.partners(); err != nil {
			return err
		}
	case given.Count != count:
		return fmt.Errorf("the data has %d examples, and %s has %d: give one for each, in the same order", count, l.Given, given.Count)
	}
	switch {
	case held == nil:
	case heldPlaces != nil:
		held.Given = given.View(heldPlaces)
	case givenHeld != nil && givenHeld.Count == held.Count:
		held.Given = givenHeld
	default:
		l.note("Nothing is held out, as %s has no partners for the test split", l.Given)
		held, l.Held = nil, nil
	}
	if train.Given = given; kept != nil {
		train.Given = given.View(kept)
	}
	l.examples, l.heldExamples = train, held
	return nil
}

// openGiven opens all of the given source. Its pictures are cropped as the examples are, so that the two line up.
func (l *loader) openGiven(ctx context.Context, examples *datasets.Examples) (*Set, error) {
	options := Options{
		KeepAll: true, NoCaptions: true, Floats: true, Array: arrays.Options{Layout: l.Array.Layout},
		CacheDir: l.CacheDir, Mirror: l.Mirror, Downloading: l.Downloading,
	}
	set, err := Open(ctx, l.Given, options)
	if err != nil && options.Array.Layout != "" { // It need not have the axes of the examples.
		options.Array.Layout = ""
		set, err = Open(ctx, l.Given, options)
	}
	if err != nil || set.Train == nil || len(examples.Shape) != 3 {
		return set, err
	}
	height, width, own := examples.Shape[1], examples.Shape[2], set.Train.Format()
	if own.Height*width == own.Width*height && own.Height <= height {
		return set, nil
	}
	if err := set.Close(); err != nil {
		return nil, err
	}
	options.Format = datasets.Format{Height: height, Width: width}
	return Open(ctx, l.Given, options)
}

// partners finds the given picture that has the name of each of the two splits' pictures, whatever its ending.
func (l *loader) partners() (kept, held []int, err error) {
	stem := func(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }
	unclaimed := map[string]int{}
	for i, name := range l.given.Train.Files {
		if _, twice := unclaimed[stem(name)]; twice {
			return nil, nil, fmt.Errorf("%s has two pictures named %s: remove one", l.Given, stem(name))
		}
		unclaimed[stem(name)] = i
	}
	claim := func(images *datasets.Images) (places []int) {
		if images == nil {
			return nil
		}
		for _, name := range images.Files {
			i, ok := unclaimed[stem(name)]
			if !ok {
				err = cmp.Or(err, fmt.Errorf("%s has no partner in %s: give each picture one of the same name", name, l.Given))
			}
			places = append(places, i)
			delete(unclaimed, stem(name))
		}
		return places
	}
	kept, held = claim(l.Train), claim(l.Held)
	if err == nil && len(unclaimed) > 0 {
		err = fmt.Errorf("%s in %s has no partner in the data: give each picture one of the same name", slices.Min(slices.Collect(maps.Keys(unclaimed))), l.Given)
	}
	return kept, held, err
}
