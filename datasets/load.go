package datasets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var errUnsupported = errors.New("the sources are mnist, fashion-mnist, IDX files and uint8 .npy " +
	"(PNG, JPEG, CIFAR-10 and archives are not supported)")

// Options adjusts [Load]. The zero value is ready to use.
type Options struct {
	// Labels is a file with a label for each image: .npy, IDX, or text with one
	// number a line. It replaces any labels that the source has.
	Labels string

	// CacheDir keeps the published sets. The default is $MOTE_CACHE, or else
	// "mote" in [os.UserCacheDir].
	CacheDir string

	// Mirror is a base URL that replaces the usual ones. A file is sought at
	// Mirror/SET/FILE and then at Mirror/FILE. The default is $MOTE_MIRROR.
	Mirror string

	// Progress, if set, is told how many bytes of images have been downloaded.
	// total is -1 if the server does not say. done starts afresh at each mirror.
	Progress func(done, total int64)
}

// Load reads the images that source names:
//
//   - "" is the embedded [Digits].
//   - "mnist" or "fashion-mnist" is that training set, downloaded once, unless a
//     local file or folder of that name holds a data set.
//   - A folder is searched for IDX files under their usual names, training split first.
//   - A file is IDX or .npy, of uint8 [N,H,W] or [N,H,W,C].
//
// IDX images under a usual name get the labels that lie beside them.
func Load(ctx context.Context, source string, opts Options) (*Images, error) {
	var im *Images
	var labels string
	var err error
	if set, ok := published(ctx, source); ok {
		im, err = set.load(ctx, opts)
	} else {
		im, labels, err = loadLocal(ctx, source)
	}
	if err != nil {
		return nil, err
	}
	if labels = cmp.Or(opts.Labels, labels); labels != "" {
		return readFile(ctx, labels, im.labelled)
	}
	return im, nil
}

// published returns the set that source names, unless local data has that name.
func published(ctx context.Context, source string) (publishedSet, bool) {
	set, ok := publishedSets[strings.ToLower(source)]
	if ok {
		_, _, err := loadLocal(ctx, source)
		ok = errors.Is(err, fs.ErrNotExist) || errors.Is(err, errUnsupported)
	}
	return set, ok
}

// Absolute returns a source that means the same from any working directory.
func Absolute(ctx context.Context, source string) (string, error) {
	if _, ok := published(ctx, source); ok || source == "" {
		return source, nil
	}
	return filepath.Abs(source)
}

// loadLocal returns the images of source, and the path of their labels if it finds one.
func loadLocal(ctx context.Context, source string) (im *Images, labels string, err error) {
	if source == "" {
		return Digits(), "", nil
	}
	info, err := os.Stat(source)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", fmt.Errorf("%s: %w; %w", source, explain(err), errUnsupported)
	}
	if err == nil && info.IsDir() {
		if source, err = findImages(ctx, source); err != nil {
			return nil, "", err
		}
	}
	im, err = readFile(ctx, source, decodeImages)
	return im, findLabels(ctx, source), err
}

func decodeImages(in *input) (*Images, error) {
	a, err := readArray(in, acceptImages)
	if errors.Is(err, errNotArray) {
		err = fmt.Errorf("%w; %w", err, errUnsupported)
	}
	if err != nil {
		return nil, err
	}
	shape := append(slices.Clone(a.shape), 1) // [N,H,W] has one channel
	return &Images{Count: shape[0], Height: shape[1], Width: shape[2], Channels: shape[3], Pixels: a.data}, nil
}

func acceptImages(h header) error {
	const mostColours = 4
	switch s := h.shape; {
	case len(s) == 1, len(s) == 2 && s[1] == 1:
		return fmt.Errorf("shape %v looks like labels, not images; give the file of images as the data", s)
	case len(s) != 3 && len(s) != 4:
		return fmt.Errorf("images must have shape [N,H,W] or [N,H,W,C], not %v; reshape the array", s)
	case slices.Contains(s, 0):
		return fmt.Errorf("there are no images (shape %v); save at least one", s)
	case h.dtype.isFloat():
		return fmt.Errorf("images must be uint8, not %s; scale them to 0-255 and save x.round().astype(np.uint8)", h.dtype.name)
	case h.dtype.name != "uint8":
		return fmt.Errorf("images must be uint8, not %s; scale them to 0-255 and save x.astype(np.uint8)", h.dtype.name)
	case len(s) == 4 && s[1] <= mostColours && s[3] > mostColours:
		return fmt.Errorf("shape %v looks like [N,C,H,W], but channels go last; save x.transpose(0, 2, 3, 1)", s)
	}
	return nil
}
