package imageset

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/mote/mote/datasets/internal/input"
)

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
