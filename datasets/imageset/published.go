package imageset

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/download"
	"github.com/mote/mote/datasets/internal/input"
	"github.com/mote/mote/internal/cache"
)

// publishedSet is a set that can be downloaded by name: as IDX files, or as CIFAR's archive.
type publishedSet struct {
	name                   string
	mirrors                []string
	images, labels         download.File
	testImages, testLabels download.File
	archive                download.File
}

const (
	trainImages = "train-images-idx3-ubyte.gz"
	trainLabels = "train-labels-idx1-ubyte.gz"
	testImages  = "t10k-images-idx3-ubyte.gz"
	testLabels  = "t10k-labels-idx1-ubyte.gz"
)

func idx(name string, size int64, sha256 string) download.File {
	return download.File{Name: name, Size: size, SHA256: sha256, Unpacked: true}
}

var publishedSets = map[string]publishedSet{
	"mnist": {
		name: "mnist",
		mirrors: []string{
			"https://ossci-datasets.s3.amazonaws.com/mnist",
			"https://storage.googleapis.com/cvdf-datasets/mnist",
			"http://yann.lecun.com/exdb/mnist",
		},
		images: idx(trainImages, 47_040_016, "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db"),
		labels: idx(trainLabels, 60_008, "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5"),

		testImages: idx(testImages, 7_840_016, "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7"),
		testLabels: idx(testLabels, 10_008, "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2"),
	},
	"fashion-mnist": {
		name: "fashion-mnist",
		mirrors: []string{
			"https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion",
			"http://fashion-mnist.s3-website.eu-central-1.amazonaws.com",
		},
		images: idx(trainImages, 47_040_016, "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888"),
		labels: idx(trainLabels, 60_008, "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9"),

		testImages: idx(testImages, 7_840_016, "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b"),
		testLabels: idx(testLabels, 10_008, "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34"),
	},
	"cifar10": {
		name:    "cifar10",
		mirrors: []string{"https://www.cs.toronto.edu/~kriz"},
		archive: download.File{
			Name: cifarArchive, Size: 170_052_171, SHA256: "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd",
		},
	},
}

func (l *loader) loadPublished(ctx context.Context, s publishedSet) (err error) {
	if s.archive.Name != "" {
		archive, err := s.fetch(ctx, s.archive, l.Options)
		if err != nil {
			return err
		}
		batches, err := input.Decode(ctx, archive, decodeCIFARArchive)
		if err != nil {
			return err
		}
		return l.takeCIFAR(batches)
	}
	if l.Train, err = s.fetchSplit(ctx, s.images, s.labels, l.Options); err == nil && l.wantTest {
		l.offerTest(s.fetchSplit(ctx, s.testImages, s.testLabels, l.Options))
	}
	return err
}

func (s publishedSet) fetchSplit(ctx context.Context, imagesFile, labelsFile download.File, opts Options) (*datasets.Images, error) {
	// The small file goes first, so that a cache that cannot be written fails early.
	quiet := opts
	quiet.Downloading = nil
	labels, err := s.fetch(ctx, labelsFile, quiet)
	if err != nil {
		return nil, err
	}
	images, err := s.fetch(ctx, imagesFile, opts)
	if err != nil {
		return nil, err
	}
	im, err := input.Decode(ctx, images, decodeImages)
	if err != nil {
		return nil, err
	}
	return input.Decode(ctx, labels, labelling(im))
}

func (s publishedSet) fetch(ctx context.Context, file download.File, opts Options) ([]byte, error) {
	folder, err := cacheDir(opts)
	if err != nil {
		return nil, err
	}
	mirrors := s.mirrors
	if mirror := strings.TrimRight(cmp.Or(opts.Mirror, os.Getenv("MOTE_MIRROR")), "/"); mirror != "" {
		mirrors = []string{mirror + "/" + s.name, mirror}
	}
	content, err := file.Fetch(ctx, filepath.Join(folder, s.name), mirrors, opts.Downloading)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.name, err)
	}
	return content, nil
}

func cacheDir(opts Options) (string, error) {
	if opts.CacheDir != "" {
		return opts.CacheDir, nil
	}
	return cache.Dir()
}
