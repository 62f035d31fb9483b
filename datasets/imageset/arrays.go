package imageset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/input"
	"github.com/mote/mote/datasets/internal/ndarray"
)

// loadArrays reads a file of images, and the labels and test split beside it.
func (l *loader) loadArrays(ctx context.Context, path string) (err error) {
	read := func(path string) (*datasets.Images, error) {
		im, err := input.Read(ctx, path, l.decodeImages)
		if err == nil && isEMNIST(path) && !l.Legacy {
			err = transpose(im)
		}
		labels := findLabels(ctx, path)
		if err == nil && labels != "" && l.Labels == "" {
			return input.Read(ctx, labels, labelling(im))
		}
		return im, err
	}
	if l.Train, err = read(path); err != nil {
		return err
	}
	if test := findTestImages(ctx, path); test != "" && l.wantTest {
		l.offerTest(read(test))
	}
	return nil
}

// transpose swaps the rows and columns of each image, if they are square and grey.
func transpose(im *datasets.Images) error {
	if im.Height != im.Width || im.Channels != 1 {
		return nil
	}
	side, pixels := im.Width, make([]uint8, im.ImageSize())
	for i := range im.Count {
		if err := im.Read(pixels, i); err != nil {
			return err
		}
		for y := range side {
			for x := range y {
				pixels[y*side+x], pixels[x*side+y] = pixels[x*side+y], pixels[y*side+x]
			}
		}
		if err := write(im, pixels, i); err != nil {
			return err
		}
	}
	return nil
}

func decodeImages(in *input.File) (*datasets.Images, error) {
	return (&loader{mostInMemory: math.MaxInt64}).decodeImages(in)
}

func (l *loader) decodeImages(in *input.File) (*datasets.Images, error) {
	h, err := ndarray.ReadHeader(in, acceptImages)
	if errors.Is(err, ndarray.ErrNotArray) {
		err = fmt.Errorf("%w; %w", err, errUnsupported)
	}
	if err != nil {
		return nil, err
	}
	shape := append(slices.Clone(h.Shape), 1) // [N,H,W] has one channel
	im := &datasets.Images{Count: shape[0], Height: shape[1], Width: shape[2], Channels: shape[3]}
	if h.Bytes() <= l.mostInMemory || h.Fortran {
		a, err := h.Read(in)
		if err != nil {
			return nil, err
		}
		im.Pixels = a.Data
		return im, nil
	}
	if im, err = l.allocate(*im, im.Format()); err != nil {
		return nil, err
	}
	pixels := make([]uint8, im.ImageSize())
	for i := range im.Count {
		if _, err := io.ReadFull(in, pixels); err != nil {
			return nil, err
		}
		if err := write(im, pixels, i); err != nil {
			return nil, err
		}
	}
	return im, h.CheckEnd(in)
}

func acceptImages(h ndarray.Header) error {
	const mostColours = 4
	switch s := h.Shape; {
	case len(s) == 1, len(s) == 2 && s[1] == 1:
		return fmt.Errorf("shape %v looks like labels, not images; give the file of images as the data", s)
	case len(s) == 2:
		return advice.Errorf("images must have shape [N,H,W] or [N,H,W,C], not %v; reshape the array, or learn its rows as points with %v",
			s, advice.Option("Layout").To("ND"))
	case len(s) != 3 && len(s) != 4:
		return fmt.Errorf("images must have shape [N,H,W] or [N,H,W,C], not %v; reshape the array", s)
	case slices.Contains(s, 0):
		return fmt.Errorf("there are no images (shape %v); save at least one", s)
	case h.Dtype.IsFloat():
		return fmt.Errorf("images must be uint8, not %s; scale them to 0-255 and save x.round().astype(np.uint8)", h.Dtype.Name)
	case h.Dtype.Name != "uint8":
		return fmt.Errorf("images must be uint8, not %s; scale them to 0-255 and save x.astype(np.uint8)", h.Dtype.Name)
	case len(s) == 4 && s[1] <= mostColours && s[3] > mostColours:
		return fmt.Errorf("shape %v looks like [N,C,H,W], but channels go last; save x.transpose(0, 2, 3, 1)", s)
	}
	return nil
}

// searchDepth reaches ROOT/MNIST/raw/FILE, and a file unpacked into a folder there.
const searchDepth = 3

var idxName = regexp.MustCompile(`^(.*?)[-._]?(images|labels)[-._]idx\d[-._]ubyte(\.gz)?$`)

// split identifies images and labels that belong together. Its files may lie about
// in several copies: gzipped, unpacked, or unpacked into a folder of the same name.
type split struct{ folder, prefix string }

// idxFile is a file under one of the usual names.
type idxFile struct {
	split
	path   string
	labels bool
}

func parseIDXName(path string) (idxFile, bool) {
	match := func(path string) []string { return idxName.FindStringSubmatch(strings.ToLower(filepath.Base(path))) }
	if !strings.Contains(strings.ToLower(path), "ubyte") { // spares a folder of pictures the expression
		return idxFile{}, false
	}
	parts := match(path)
	if parts == nil {
		return idxFile{}, false
	}
	folder := filepath.Dir(path)
	if match(folder) != nil {
		folder = filepath.Dir(folder)
	}
	return idxFile{split{folder, parts[1]}, path, parts[2] == "labels"}, true
}

// isEMNIST reports whether path has one of EMNIST's names. Its files store each image column by column.
func isEMNIST(path string) bool {
	file, ok := parseIDXName(path)
	return ok && strings.HasPrefix(file.prefix, "emnist-")
}

// findImages returns the one file of images that a user means by folder, or "".
func findImages(ctx context.Context, folder string) (string, error) {
	found, err := listIDX(ctx, folder, searchDepth)
	if err != nil {
		return "", fmt.Errorf("%s: %w", folder, input.Explain(err))
	}
	var training, others []string
	seen := map[split]bool{}
	for _, file := range found {
		if file.labels || seen[file.split] {
			continue
		}
		seen[file.split] = true
		if strings.Contains(file.prefix, "train") {
			training = append(training, file.path)
		} else {
			others = append(others, file.path)
		}
	}
	candidates := training
	if len(training) == 0 {
		candidates = others
	}
	switch len(candidates) {
	case 0:
		return "", nil
	case 1:
		return candidates[0], nil
	}
	return "", fmt.Errorf("%s: the folder holds several sets; name one of %s", folder, strings.Join(candidates, ", "))
}

// findLabels returns the labels that go with a file of images, or "".
func findLabels(ctx context.Context, path string) string {
	return findBeside(ctx, path, func(images, file idxFile) bool { return file.labels && file.prefix == images.prefix })
}

// findTestImages returns the test split that goes with a file of training images, or "".
func findTestImages(ctx context.Context, path string) string {
	return findBeside(ctx, path, func(images, file idxFile) bool {
		before, after, isTraining := strings.Cut(images.prefix, "train")
		return isTraining && !file.labels && (file.prefix == before+"t10k"+after || file.prefix == before+"test"+after)
	})
}

func findBeside(ctx context.Context, path string, belongs func(images, file idxFile) bool) string {
	images, ok := parseIDXName(path)
	if !ok {
		return ""
	}
	found, _ := listIDX(ctx, images.folder, 1)
	for _, file := range found {
		if file.folder == images.folder && belongs(images, file) {
			return file.path
		}
	}
	return ""
}

// listIDX lists the IDX files up to depth folders below folder. An unpacked file
// sorts before its gzipped copy, which is slower to read.
func listIDX(ctx context.Context, folder string, depth int) (found []idxFile, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		switch {
		case strings.HasPrefix(entry.Name(), "."), ctx.Err() != nil:
		case entry.IsDir(), entry.Type() == fs.ModeSymlink && input.IsFolder(path):
			if depth > 0 {
				below, _ := listIDX(ctx, path, depth-1) // an unreadable folder is not the data
				found = append(found, below...)
			}
		default:
			if file, ok := parseIDXName(path); ok {
				found = append(found, file)
			}
		}
	}
	return found, cmp.Or(err, ctx.Err())
}
