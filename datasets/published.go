package datasets

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/cache"
)

// publishedSet is a training set that can be downloaded by name.
type publishedSet struct {
	name           string
	mirrors        []string
	images, labels publishedFile
}

// publishedFile is known by its unpacked content, because some mirrors pack it anew.
type publishedFile struct {
	name   string
	size   int64
	sha256 string
}

const (
	trainImages = "train-images-idx3-ubyte.gz"
	trainLabels = "train-labels-idx1-ubyte.gz"
)

var publishedSets = map[string]publishedSet{
	"mnist": {
		name: "mnist",
		mirrors: []string{
			"https://ossci-datasets.s3.amazonaws.com/mnist",
			"https://storage.googleapis.com/cvdf-datasets/mnist",
			"http://yann.lecun.com/exdb/mnist",
		},
		images: publishedFile{trainImages, 47_040_016, "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db"},
		labels: publishedFile{trainLabels, 60_008, "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5"},
	},
	"fashion-mnist": {
		name: "fashion-mnist",
		mirrors: []string{
			"https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion",
			"http://fashion-mnist.s3-website.eu-central-1.amazonaws.com",
		},
		images: publishedFile{trainImages, 47_040_016, "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888"},
		labels: publishedFile{trainLabels, 60_008, "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9"},
	},
}

func (s publishedSet) load(ctx context.Context, opts Options) (*Images, error) {
	cache, err := cacheDir(opts)
	if err != nil {
		return nil, err
	}
	folder, mirrors := filepath.Join(cache, s.name), s.mirrors
	if mirror := strings.TrimRight(cmp.Or(opts.Mirror, os.Getenv("MOTE_MIRROR")), "/"); mirror != "" {
		mirrors = []string{mirror + "/" + s.name, mirror}
	}
	// The small file goes first, so that a cache that cannot be written fails early.
	labels, err := s.labels.fetch(ctx, folder, mirrors, nil)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.name, err)
	}
	images, err := s.images.fetch(ctx, folder, mirrors, opts.Progress)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.name, err)
	}
	im, err := decodeBytes(ctx, images, decodeImages)
	if err != nil {
		return nil, err
	}
	return decodeBytes(ctx, labels, im.labelled)
}

func cacheDir(opts Options) (string, error) {
	if opts.CacheDir != "" {
		return opts.CacheDir, nil
	}
	return cache.Dir()
}

// fetch returns the unpacked content, from folder or else from the first mirror that has it.
func (f publishedFile) fetch(ctx context.Context, folder string, mirrors []string, progress func(done, total int64)) ([]byte, error) {
	path := filepath.Join(folder, f.name)
	if content, err := readFile(ctx, path, f.verified); err == nil {
		return content, nil
	}
	var failures []string
	for _, mirror := range mirrors {
		var content []byte
		packed, err := download(ctx, mirror+"/"+f.name, f.size+packingSlack, progress)
		if err == nil {
			content, err = decodeBytes(ctx, packed, f.verified)
		}
		if err == nil {
			return content, store(path, packed)
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		failures = append(failures, fmt.Sprintf("%s: %v", mirror, err))
	}
	return nil, fmt.Errorf("cannot download %s (%s); check the network, set MOTE_MIRROR, or put the file in %s",
		f.name, strings.Join(failures, "; "), folder)
}

// packingSlack allows for gzip's own header and trailer.
const packingSlack = 1 << 10

func (f publishedFile) verified(in *input) ([]byte, error) {
	content := make([]byte, f.size)
	if _, err := io.ReadFull(in, content); err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, err
	}
	_, end := in.ReadByte()
	if sum := sha256.Sum256(content); hex.EncodeToString(sum[:]) != f.sha256 || !errors.Is(end, io.EOF) {
		return nil, errors.New("wrong SHA-256 checksum")
	}
	return content, nil
}

func store(path string, content []byte) error {
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = atomicfile.Write(path, func(w io.Writer) error {
			_, err := w.Write(content)
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("%w; set MOTE_CACHE to a folder that can hold the download", err)
	}
	return nil
}
