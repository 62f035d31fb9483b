package imageset

import (
	"cmp"
	"context"
	"sync"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/decode"
	"github.com/mote/mote/internal/parallel"
)

// tally reports progress from several goroutines, one call at a time.
type tally struct {
	lock        sync.Mutex
	report      func(done, total int)
	done, total int
}

func (l *loader) beginDecoding(total int) {
	l.decoded = &tally{report: l.Progress, total: total}
	l.decoded.add(0)
}

func (t *tally) add(n int) {
	if t.report != nil {
		t.lock.Lock()
		defer t.lock.Unlock()
		t.done += n
		t.report(t.done, t.total)
	}
}

// convertAll brings both splits to the format that the options ask for.
func (l *loader) convertAll(ctx context.Context) (err error) {
	from, to := l.Train.Format(), l.Format.Or(l.Train.Format())
	if from == to {
		return nil
	}
	if err := cmp.Or(decode.CheckFormat(to), decode.CheckFormat(from)); err != nil {
		return err
	}
	l.note("Converted the images from %v to %v", from, to)
	splits, total := []**datasets.Images{&l.Train}, l.Train.Count
	if l.Held != nil {
		splits, total = append(splits, &l.Held), total+l.Held.Count
	}
	l.beginDecoding(total)
	for _, split := range splits {
		if *split, err = l.convert(ctx, *split, to); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) convert(ctx context.Context, from *datasets.Images, f datasets.Format) (*datasets.Images, error) {
	return l.fill(ctx, *from, f, func(fit *decode.Fitter, i int) ([]uint8, error) {
		pixels := make([]uint8, from.ImageSize())
		if err := from.Read(pixels, i); err != nil {
			return nil, err
		}
		return fit.Fit(decode.AsPicture(pixels, from.Format()), 1), nil
	})
}

// fill returns a set like the given one, with images that are made in parallel.
func (l *loader) fill(ctx context.Context, like datasets.Images, f datasets.Format, image func(fit *decode.Fitter, i int) ([]uint8, error)) (*datasets.Images, error) {
	im, err := l.allocate(like, f)
	if err != nil {
		return nil, err
	}
	fitters := sync.Pool{New: func() any { return decode.NewFitter(f) }}
	err = parallel.Try(im.Count, func(i int) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		fit := fitters.Get().(*decode.Fitter)
		defer fitters.Put(fit)
		pixels, err := image(fit, i)
		if err != nil {
			return err
		}
		l.decoded.add(1)
		return write(im, pixels, i)
	})
	return im, cmp.Or(ctx.Err(), err)
}
