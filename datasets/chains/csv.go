package chains

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mote/mote/datasets/internal/celltext"
	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/numeric"
)

// CmdStanPy, through which ArviZ reads, needs these keys and both blocks of comments round the draws.
// It takes a unit metric to mean that no matrix follows, and refuses a num_warmup of 0. RStan takes only 0 for false.
const (
	stanHead = `# Written by mote, after %d iterations of warm-up, in the form of CmdStan's output. The metric is not recorded.
# stan_version_major = 2
# stan_version_minor = 39
# stan_version_patch = 0
# model = %s
# method = sample
#     num_samples = %d
#     num_warmup = %d
#     save_warmup = 0
#     thin = %d
#     algorithm = %s
#     max_depth = %d
#     metric = unit_e
# id = %d
# seed = %d
%s
# Adaptation terminated
# Step size = %v
# No free parameters for unit metric
`
	configurationEnding = "_config.json"
	stanFoot            = "# \n# End of the chain\n# \n"
)

var (
	numberedChain = regexp.MustCompile(`(?i)^chain_\d+\.csv$`)
	notInAWord    = regexp.MustCompile(`\W+`)
)

// csvFolder appends to a CSV for each chain.
type csvFolder struct {
	atomicfile.Batch
	Layout
	header  string
	columns []int // the place in a row of each
}

func newFolder(folder string, l Layout) (sink, error) {
	l.Model = notInAWord.ReplaceAllString(l.Model+"_model", "_")
	l.Sampler = notInAWord.ReplaceAllString(l.Sampler, "_")
	l.Thin = max(l.Thin, 1)
	f := &csvFolder{Layout: l}
	f.Batch = atomicfile.Batch{Folder: filepath.Clean(folder), Count: 2 * l.Chains, Noun: "chains", Earlier: numberedChain}
	f.Name = func(i int) string { // The CSVs come first, and then their configurations.
		ending := []string{".csv", configurationEnding}[i/l.Chains]
		return fmt.Sprintf("chain_%0*d%s", len(strconv.Itoa(l.Chains)), i%l.Chains+1, ending)
	}
	header := slices.Clone(l.Statistics)
	for i := range l.Statistics {
		f.columns = append(f.columns, len(l.Names)+i)
	}
	for _, column := range stanColumns(l.Names) {
		header = append(header, column.name)
		f.columns = append(f.columns, column.place)
	}
	f.header = strings.Join(header, ",")
	return f, f.Start()
}

// recentCells remembers how some numbers were spelt, by their hash. Copying is several times
// as quick as spelling, and a model that reports a value for each row of its data repeats many.
type recentCells [1 << 10]struct {
	bits       uint64
	from, size uint32 // in the text, with its comma
}

// appendRow needs a text of under 4 GiB.
func (r *recentCells) appendRow(text []byte, row []float64, columns []int) []byte {
	const room = 32 // for any cell, and a copy of a fixed length is the quickest
	text = slices.Grow(text, (len(columns)+1)*room)
	for _, i := range columns {
		bits, from := math.Float64bits(row[i]), len(text)
		if cell := &r[bits*0x9e3779b97f4a7c15>>54]; cell.bits == bits && cell.size > 0 {
			spelt := [room]byte(text[cell.from : cell.from+room])
			*(*[room]byte)(text[from : from+room]) = spelt
			text = text[:from+int(cell.size)]
			text[len(text)-1] = ',' // It may have ended a row.
		} else {
			text = append(appendCell(text, row[i]), ',')
			cell.bits, cell.from, cell.size = bits, uint32(from), uint32(len(text)-from)
		}
	}
	return append(text[:len(text)-1], '\n')
}

// appendCell spells what is not finite as Stan does: nan, inf and -inf.
func appendCell(text []byte, x float64) []byte {
	if numeric.NotFinite(x) {
		return append(text, strings.ToLower(strings.TrimPrefix(fmt.Sprint(x), "+"))...)
	}
	return celltext.AppendNumber(text, x)
}

func (f *csvFolder) add(chain, first int, rows []float64, buffer *[]byte) error {
	text, names := (*buffer)[:0], len(f.Names)
	if first == 0 {
		if err := f.writeConfiguration(chain); err != nil {
			return f.Failure(err)
		}
		step := 0.0
		if i := slices.Index(f.Statistics, "stepsize__"); i >= 0 {
			step = rows[names+i]
		}
		text = fmt.Appendf(text, stanHead, f.Warmup, f.Model, f.Draws*f.Thin, max(f.Warmup, 1), f.Thin,
			f.Sampler, f.MaxDepth, chain+1, f.Seed, f.header, step)
	}
	var recent recentCells
	for row := range slices.Chunk(rows, f.width()) {
		text = recent.appendRow(text, row, f.columns)
	}
	if first+len(rows)/f.width() == f.Draws {
		text = append(text, stanFoot...)
	}
	*buffer = text
	file, err := os.OpenFile(f.Path(chain), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return f.Failure(err)
	}
	_, err = file.Write(text)
	return f.Failure(cmp.Or(err, file.Close()))
}

// writeConfiguration writes what CmdStan does under save_cmdstan_config. CmdStanPy 2 reads that in place of the comments.
func (f *csvFolder) writeConfiguration(chain int) error {
	type object = map[string]any
	text, err := json.Marshal(object{
		"stan_major_version": "2", "stan_minor_version": "39", "stan_patch_version": "0", // whose form this is
		"model_name": f.Model, "id": chain + 1, "random": object{"seed": f.Seed}, "output": object{"file": f.Name(chain)},
		"fitted": f.Fitted, // mote's own
		"method": object{"value": "sample", "sample": object{
			"algorithm": f.Sampler, "num_samples": f.Draws * f.Thin, "num_warmup": f.Warmup,
			"save_warmup": false, "thin": f.Thin, "max_depth": f.MaxDepth,
		}},
	})
	if err != nil {
		return err
	}
	return os.WriteFile(f.Path(f.Chains+chain), append(text, '\n'), 0o666)
}
