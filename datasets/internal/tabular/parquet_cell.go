package tabular

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/x448/float16"

	"github.com/mote/mote/datasets/internal/celltext"
)

// formatter returns the text of a value that is not null.
type formatter func(v parquet.Value) string

const secondsInDay = 24 * 60 * 60

// formatterOf follows https://parquet.apache.org/docs/file-format/types/logicaltypes/.
func (p *parquetFile) formatterOf(column *parquet.Column, zone *time.Location) (formatter, error) {
	var logical format.LogicalTypeValue
	if t := column.Type().LogicalType(); t != nil {
		logical = t.Value
	}
	switch t := logical.(type) {
	case *format.DateType:
		return func(v parquet.Value) string {
			return time.Unix(secondsInDay*int64(v.Int32()), 0).UTC().Format(time.DateOnly)
		}, nil
	case *format.TimestampType:
		perSecond := int64(time.Second / t.Unit.Value.Duration())
		return p.timeFormatter(column, t.IsAdjustedToUTC, func(v parquet.Value) time.Time {
			return time.Unix(v.Int64()/perSecond, v.Int64()%perSecond*(1e9/perSecond)).In(zone)
		})
	case *format.TimeType:
		return func(v parquet.Value) string {
			return time.Time{}.Add(time.Duration(v.Int64()) * t.Unit.Value.Duration()).Format(clockLayout)
		}, nil
	case *format.DecimalType:
		return decimalFormatter(int(t.Scale))
	case *format.IntType:
		if !t.IsSigned {
			return formatUnsigned, nil
		}
	case *format.UUIDType:
		return func(v parquet.Value) string { return hex.EncodeToString(v.ByteArray()) }, nil
	}
	if t := column.Type(); t.Kind() == parquet.FixedLenByteArray && t.Length() == 2 { // parquet-go does not report FLOAT16.
		return func(v parquet.Value) string {
			return celltext.Spell(float64(float16.Frombits(binary.LittleEndian.Uint16(v.ByteArray())).Float32()))
		}, nil
	}
	if column.Type().Kind() == parquet.Int96 { // Spark's timestamps are nanoseconds and a Julian day.
		const julianDayOf1970 = 2440588
		return p.timeFormatter(column, false, func(v parquet.Value) time.Time {
			x := v.Int96()
			return time.Unix((int64(x[2])-julianDayOf1970)*secondsInDay, int64(x[1])<<32|int64(x[0])).In(zone)
		})
	}
	return formatPlain, nil
}

func formatPlain(v parquet.Value) string {
	switch v.Kind() {
	case parquet.Float:
		return celltext.Spell(float64(v.Float()))
	case parquet.Double:
		return celltext.Spell(v.Double())
	}
	return strings.TrimSpace(v.String())
}

func formatUnsigned(v parquet.Value) string {
	if v.Kind() == parquet.Int32 {
		return strconv.FormatUint(uint64(v.Uint32()), 10)
	}
	return strconv.FormatUint(v.Uint64(), 10)
}

func decimalFormatter(scale int) (formatter, error) {
	const mostDigits = 76 // those of Arrow's widest decimal
	if scale < 0 || scale > mostDigits {
		return nil, fmt.Errorf("a decimal has %d places", scale)
	}
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return func(v parquet.Value) string {
		n := new(big.Int)
		switch v.Kind() {
		case parquet.Int32:
			n.SetInt64(int64(v.Int32()))
		case parquet.Int64:
			n.SetInt64(v.Int64())
		default: // big-endian two's complement
			digits := v.ByteArray()
			n.SetBytes(digits)
			if len(digits) > 0 && digits[0] >= 0x80 {
				n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
			}
		}
		return new(big.Rat).SetFrac(n, unit).FloatString(scale)
	}, nil
}

// timeFormatter writes a column's times as dates if they are all midnights, as pandas stores its dates.
func (p *parquetFile) timeFormatter(column *parquet.Column, zoned bool, timeOf func(parquet.Value) time.Time) (formatter, error) {
	layout, withClock := time.DateOnly, dateTimeLayout
	if zoned {
		withClock = time.RFC3339Nano
	}
	for _, group := range p.RowGroups() {
		values := newValueReader(group.ColumnChunks()[column.Index()])
		defer func() { _ = values.Close() }()
		for row := int64(0); row < group.NumRows() && layout == time.DateOnly; row++ {
			v, err := values.next()
			if err != nil {
				return nil, err
			}
			if !v.IsNull() && !isMidnight(timeOf(v)) {
				layout = withClock
			}
		}
	}
	return func(v parquet.Value) string { return timeOf(v).Format(layout) }, nil
}

// These are ISO 8601, for times with no zone.
const (
	clockLayout    = "15:04:05.999999999"
	dateTimeLayout = time.DateOnly + "T" + clockLayout
)

func isMidnight(t time.Time) bool {
	hour, minute, second := t.Clock()
	return hour+minute+second+t.Nanosecond() == 0
}
