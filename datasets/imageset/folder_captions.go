package imageset

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/mote/mote/datasets/internal/input"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/internal/utf"
)

// captionEndings are those of a caption's own file, the best first.
var captionEndings = []string{".txt", ".caption"}

// mostCaptionBytes is far more than any encoder reads.
const mostCaptionBytes = 1 << 20

// readEntries finds the captions and labels of a folder: in its metadata, or else in a
// file beside each picture.
func (l *loader) readEntries(ctx context.Context, f *folder) (err error) {
	if f.entries, err = readMetadata(ctx, f.listing, l.CaptionColumn); err != nil {
		return err
	}
	for picture, e := range f.entries {
		f.captioned = f.captioned || e.caption != ""
		if l.NoCaptions {
			f.entries[picture] = entry{label: e.label}
		}
	}
	if l.NoCaptions {
		f.captioned = false
		return nil
	}
	// Captions would take the place of the labels that the caller has asked for.
	if f.captioned || l.Labels != "" || l.Legacy {
		return nil
	}
	return l.readCaptionFiles(ctx, f)
}

// readCaptionFiles takes the caption of 1.png from 1.txt, if most pictures have one.
// Fewer are more likely notes, which should not turn a set of classes into one of captions.
func (l *loader) readCaptionFiles(ctx context.Context, f *folder) error {
	files := captionFiles(f.listing)
	if found := countFilled(files); 2*found <= len(files) {
		if found > 0 {
			l.note("The text files are not taken for captions, since only %d of the %s have one", found, phrase.Count(len(files), "picture"))
		}
		return nil
	}
	captions, faults := make([]string, len(files)), make([]error, len(files))
	if err := parallel.Try(len(files), func(i int) error {
		if files[i] != "" {
			captions[i], faults[i] = readCaption(f.path(files[i]))
		}
		return ctx.Err()
	}); err != nil {
		return err
	}
	if err := unreadable(faults); err != nil {
		return err
	}
	if !slices.ContainsFunc(captions, hasWords) {
		l.note("The text files are not taken for captions, since they hold no words")
		return nil
	}
	f.takeCaptions(files, captions)
	l.note("Read %s from the text files beside the pictures", phrase.Count(countFilled(captions), "caption"))
	if i := slices.Index(captions, ""); i >= 0 {
		l.note("No caption was found for %s, such as %s: the empty caption stands in",
			phrase.Count(len(captions)-countFilled(captions), "picture"), f.path(f.pictures[i]))
	}
	return nil
}

// takeCaptions gives each picture its caption, and moves their files out of those that are skipped.
func (f *folder) takeCaptions(files, captions []string) {
	hasMetadata, used := f.entries != nil, map[string]bool{}
	if !hasMetadata {
		f.entries = map[string]entry{}
	}
	for i, picture := range f.pictures {
		if e, listed := f.entries[picture]; listed || !hasMetadata {
			e.caption = captions[i]
			f.entries[picture] = e
		}
		if files[i] != "" {
			used[files[i]] = true
			f.captions = append(f.captions, files[i])
		}
	}
	f.others = slices.DeleteFunc(f.others, func(name string) bool { return used[name] })
	f.captioned = true
}

// captionFiles returns the file of each picture's caption, or "". For 1.png that is 1.png.txt or else 1.txt.
func captionFiles(l *listing) []string {
	key := func(stem, ending string) string { return norm.NFC.String(stem) + strings.ToLower(ending) }
	stem := func(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }
	others, files := map[string]string{}, make([]string, len(l.pictures))
	for _, name := range l.others {
		others[key(stem(name), path.Ext(name))] = name
	}
	for i, picture := range l.pictures {
		for _, ending := range captionEndings {
			files[i] = cmp.Or(files[i], others[key(picture, ending)], others[key(stem(picture), ending)])
		}
	}
	return files
}

// readCaption returns the text of a file as one line.
func readCaption(name string) (caption string, err error) {
	err = input.With(name, func(file input.Seekable) error {
		text, err := io.ReadAll(io.LimitReader(utf.Reader(file), mostCaptionBytes+1))
		switch {
		case err != nil:
			return err
		case len(text) > mostCaptionBytes:
			return errors.New("the file is too long for a caption; shorten it")
		case !utf8.Valid(text) || slices.Contains(text, 0):
			return errors.New("the caption is not UTF-8; save the file as UTF-8")
		}
		caption = strings.Join(strings.Fields(string(text)), " ")
		return nil
	})
	return caption, err
}

// hasWords tells a caption from the numbers that YOLO and the like keep under the same names.
func hasWords(caption string) bool {
	return slices.ContainsFunc(strings.Fields(strings.ReplaceAll(caption, ",", " ")), func(word string) bool {
		_, err := strconv.ParseFloat(word, 64)
		return err != nil
	})
}

func countFilled(texts []string) (n int) {
	for _, text := range texts {
		if text != "" {
			n++
		}
	}
	return n
}
