package imageset

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/input"
	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/parallel"
)

const (
	cifarArchive = "cifar-10-binary.tar.gz"
	cifarTest    = "test_batch.bin"
	cifarSide    = 32
	cifarPlane   = cifarSide * cifarSide
	cifarRecord  = 1 + 3*cifarPlane // a label, and the red, green and blue planes
)

var (
	cifarClasses = []string{"airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"}
	cifarName    = regexp.MustCompile(`(?i)^(data_batch_\d+|test_batch)(\.bin)?(\.gz)?$`)
	errPickled   = errors.New("this is CIFAR-10's Python version, which is pickled; use the binary version, " +
		cifarArchive + ", or the name cifar10")
)

// cifarBatches is the records of each batch, by its usual name.
type cifarBatches map[string][]byte

// batchName returns the usual name of a batch, or "" if the file is none.
func batchName(file string) (name string, pickled bool) {
	parts := cifarName.FindStringSubmatch(filepath.Base(file))
	if parts == nil {
		return "", false
	}
	return strings.ToLower(parts[1]) + ".bin", parts[2] == ""
}

func isTar(in *input.File) bool {
	const at, magic = 257, "ustar"
	start, _ := in.Peek(at + len(magic))
	return len(start) > at && string(start[at:]) == magic
}

// isCIFARBatch goes by name or size, because a batch has no header.
func isCIFARBatch(file string, in *input.File) bool {
	name, _ := batchName(file)
	isArray := in.StartsWith(ndarray.NPYMagic) || in.StartsWith(ndarray.IDXMagic+"\x08\x03") || in.StartsWith(ndarray.IDXMagic+"\x08\x04")
	return name != "" || !isArray && (in.Size%cifarRecord == 0 || strings.EqualFold(filepath.Ext(file), ".bin"))
}

// findCIFAR returns the paths of the batches in a folder by their usual names, or nil.
func findCIFAR(files *listing) (map[string]string, error) {
	var found map[string]string
	var folder, pickles string
	for _, file := range files.others {
		switch name, pickled := batchName(file); {
		case name == "":
		case pickled:
			pickles = file
		case found == nil:
			found, folder = map[string]string{name: files.path(file)}, path.Dir(file)
		case path.Dir(file) != folder:
			return nil, fmt.Errorf("%s: the folder holds several sets; name one of %s, %s",
				files.root, files.path(folder), files.path(path.Dir(file)))
		case found[name] == "":
			found[name] = files.path(file)
		}
	}
	if found == nil && pickles != "" && files.pictures == nil {
		return nil, fmt.Errorf("%s: %w; %w", files.path(pickles), errPickled, errUnsupported)
	}
	return found, nil
}

func findCIFARArchive(files *listing) string {
	if i := slices.IndexFunc(files.others, func(file string) bool { return path.Base(file) == cifarArchive }); i >= 0 {
		return files.path(files.others[i])
	}
	return ""
}

// loadCIFARFile reads one batch, and the test split if it lies beside a training batch.
func (l *loader) loadCIFARFile(ctx context.Context, file string) error {
	name, pickled := batchName(file)
	if pickled {
		return fmt.Errorf("%s: %w", file, errPickled)
	}
	files, test := map[string]string{name: file}, filepath.Join(filepath.Dir(file), cifarTest)
	if _, err := os.Stat(test); err == nil && name != "" && name != cifarTest {
		files[cifarTest] = test
	}
	return l.loadCIFARFiles(ctx, files)
}

func (l *loader) loadCIFARFiles(ctx context.Context, files map[string]string) error {
	batches := cifarBatches{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		records, err := input.Read(ctx, files[name], func(in *input.File) ([]byte, error) { return readBatch(in, in.Size) })
		switch {
		case err == nil:
			batches[name] = records
		case name == cifarTest && len(batches) > 0:
			l.offerTest(nil, err)
		default:
			return err
		}
	}
	return l.takeCIFAR(batches)
}

func decodeCIFARArchive(in *input.File) (cifarBatches, error) {
	batches, archive := cifarBatches{}, tar.NewReader(in)
	for {
		member, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		switch name, pickled := batchName(member.Name); {
		case pickled:
			return nil, errPickled
		case name != "":
			if batches[name], err = readBatch(archive, member.Size); err != nil {
				return nil, fmt.Errorf("%s: %w", member.Name, err)
			}
		}
	}
	if len(batches) == 0 {
		return nil, errors.New("the archive holds no file like CIFAR-10's data_batch_1.bin; unpack it, and name the folder")
	}
	_, err := io.Copy(io.Discard, in) // for gzip's checksum
	return batches, err
}

func readBatch(r io.Reader, size int64) (records []byte, err error) {
	if err := memory.Check("the batch", 2*max(size, 0)); err != nil {
		return nil, fmt.Errorf("%w; use less data", err)
	}
	if size == input.UnknownSize {
		records, err = io.ReadAll(io.LimitReader(r, memory.Limit()/4/cifarRecord*cifarRecord+1))
	} else {
		records = memory.Bytes(size)
		_, err = io.ReadFull(r, records)
	}
	if err != nil {
		return nil, err
	}
	if len(records) == 0 || len(records)%cifarRecord != 0 {
		return nil, fmt.Errorf("the file is truncated or no CIFAR-10 batch: its %d bytes are not whole records of %d; %s",
			len(records), cifarRecord, input.FetchAgain)
	}
	for i := range len(records) / cifarRecord {
		if label := records[i*cifarRecord]; int(label) >= len(cifarClasses) {
			return nil, fmt.Errorf("the file is corrupt or no CIFAR-10 batch: record %d has label %d, and the highest is 9; %s",
				i, label, input.FetchAgain)
		}
	}
	return records, nil
}

// takeCIFAR joins the batches in the order of their numbers. A lone test batch is trained on.
func (l *loader) takeCIFAR(batches cifarBatches) (err error) {
	if test, ok := batches[cifarTest]; ok && len(batches) > 1 {
		delete(batches, cifarTest)
		l.hasTest = l.wantTest
		if l.hasTest {
			if l.Held, err = l.joinBatches(test); err != nil {
				return err
			}
		}
	}
	var ordered [][]byte
	for _, name := range slices.SortedFunc(maps.Keys(batches), naturalOrder) {
		ordered = append(ordered, batches[name])
	}
	l.Train, err = l.joinBatches(ordered...)
	return err
}

func (l *loader) joinBatches(batches ...[]byte) (*datasets.Images, error) {
	like := datasets.Images{Classes: len(cifarClasses), ClassNames: slices.Clone(cifarClasses)}
	for _, batch := range batches {
		like.Count += len(batch) / cifarRecord
	}
	im, err := l.allocate(like, datasets.Format{Height: cifarSide, Width: cifarSide, Channels: 3})
	if err != nil {
		return nil, err
	}
	var records [][]byte
	for _, batch := range batches {
		for record := range slices.Chunk(batch, cifarRecord) {
			records = append(records, record)
			im.Labels = append(im.Labels, int(record[0]))
		}
	}
	return im, parallel.Try(len(records), func(image int) error {
		var pixels [3 * cifarPlane]uint8
		record := (*[cifarRecord]byte)(records[image])
		for i := range cifarPlane {
			pixels[3*i], pixels[3*i+1], pixels[3*i+2] = record[1+i], record[1+cifarPlane+i], record[1+2*cifarPlane+i]
		}
		return write(im, pixels[:], image)
	})
}
