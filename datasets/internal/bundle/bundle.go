// Package bundle reads named arrays as the Python package sends them: the columns of a data frame, or a model's variables.
//
// A bundle is [Magic], a line of JSON that lists the members, and then each member's words of 8 bytes, little-endian.
// It passes only between two processes of one release, so it is no stored format.
package bundle

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/mote/mote/datasets/internal/celltext"
	"github.com/mote/mote/datasets/internal/ndarray"
)

// Magic starts a bundle.
const Magic = "\x00bundle\n"

// Bundle is some named arrays.
type Bundle struct {
	Table   bool // the members are the columns of one
	Members []Member
}

// Member is an array of numbers, of labels or of times.
type Member struct {
	Name  string
	Shape []int
	// Labels, if set, are what the values count from 0.
	Labels []string
	// Ordered means that the order of the labels is the user's own. Index marks a column that names the rows, and so is no measurement.
	Ordered, Index bool
	// Layout, if set, spells the values, which are then the whole seconds since 1970.
	Layout string
	// Fault, if set, says why a variable has no values. That matters only if a model wants it.
	Fault string

	Values      []float64 `json:"-"` // NaN is missing
	nanoseconds []float64 // of each time
	offsets     []float64 // of each time's clock from UTC, in seconds
}

// layouts spell times as ISO 8601 does.
var layouts = map[string]string{"date": time.DateOnly, "local": "2006-01-02T15:04:05.999999999", "zoned": time.RFC3339Nano}

var errCorrupt = errors.New("the arrays did not arrive whole")

// Parse reads a bundle that starts with [Magic].
func Parse(content string) (*Bundle, error) {
	header, words, _ := strings.Cut(content[len(Magic):], "\n")
	b := new(Bundle)
	if err := json.Unmarshal([]byte(header), b); err != nil {
		return nil, errCorrupt
	}
	for i := range b.Members {
		m := &b.Members[i]
		if m.Fault != "" {
			continue
		}
		parts := []*[]float64{&m.Values, &m.nanoseconds, &m.offsets}
		if m.Layout = layouts[m.Layout]; m.Layout == "" {
			parts = parts[:1]
		}
		if b.Table && (len(m.Shape) != 1 || !slices.Equal(m.Shape, b.Members[0].Shape)) {
			return nil, errCorrupt
		}
		for _, part := range parts {
			count := ndarray.Product(m.Shape...)
			if count < 0 || count > int64(len(words)/8) {
				return nil, errCorrupt
			}
			*part = make([]float64, count)
			words = words[copy(ndarray.BytesOf(*part), words):]
		}
	}
	return b, nil
}

// IsNumeric reports whether the values are the numbers themselves.
func (m *Member) IsNumeric() bool { return m.Labels == nil && m.Layout == "" }

// Cell returns an element as a CSV file would hold it.
func (m *Member) Cell(i int) string {
	switch x := m.Values[i]; {
	case x != x:
		return ""
	case m.Labels != nil:
		return strings.TrimSpace(m.Labels[int(x)])
	case m.Layout == "":
		return celltext.Spell(x)
	}
	at := time.Unix(int64(m.Values[i]), int64(m.nanoseconds[i])).UTC()
	if m.offsets[i] != 0 {
		at = at.In(time.FixedZone("", int(m.offsets[i])))
	}
	return at.Format(m.Layout)
}
