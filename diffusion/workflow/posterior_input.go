package workflow

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/arrays"
	"github.com/mote/mote/datasets/pictures"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/outputs"
)

// measurement is an observation, with the shape of its values.
type measurement struct {
	diffusion.Observation
	shape []int
	// factor is how many times shorter its sides are than an example's. It is 0 for a matrix, which keeps no sides.
	factor int
}

// measurement reads the operator, the observed values and any mask.
func (o SampleJob) measurement(ctx context.Context, m *diffusion.Model) (measurement, error) {
	y, err := readOperator(o.Operator, m.Dims(1)[1:], channelsLast(m))
	if err != nil {
		return y, err
	}
	y.NoiseSD = *o.NoiseSD
	if y.Values, err = o.readObserved(ctx, y, m); err != nil {
		return y, err
	}
	if o.Mask != nil {
		if err := y.hide(ctx, o.Mask[0], channelsLast(m)); err != nil {
			return y, err
		}
	}
	wild := func(v float64) bool { return math.Abs(v) > float64(m.Limit())+1+8*y.NoiseSD }
	switch i := slices.IndexFunc(y.Values, wild); {
	case !slices.ContainsFunc(y.Values, func(v float64) bool { return !math.IsNaN(v) }):
		return y, fmt.Errorf("every value of %s is missing or masked, so nothing is observed", o.Observed)
	case i >= 0 && !m.Floats && y.factor > 0:
		return y, fmt.Errorf("%s has the value %g, and the model's pixels run from -1 to 1: scale it to that range", o.Observed, y.Values[i])
	case y.Operator == nil && !slices.ContainsFunc(y.Values, math.IsNaN):
		o.Note("No value is missing, so this only removes noise. To fill values in, make them NaN, or white in a %v", option("Mask"))
	}
	return y, nil
}

// readOperator returns a measurement of examples of a shape, without its values.
func readOperator(text string, shape []int, channelsLast bool) (y measurement, err error) {
	y.shape, y.factor = shape, 1
	name, argument, _ := strings.Cut(text, ":")
	factor, wholeErr := strconv.Atoi(argument)
	sd, numberErr := strconv.ParseFloat(argument, 64)
	switch {
	case text == "" || text == "mask":
	case name == "blur" && numberErr == nil:
		y.Operator, err = diffusion.Blur(shape, sd)
	case name == "downsample" && wholeErr == nil:
		y.Operator, err = diffusion.Downsample(shape, factor)
		for axis := 1; err == nil && axis < len(shape); axis++ {
			y.shape[axis], y.factor = shape[axis]/factor, factor
		}
	case outputs.HasEnding(text, ".npy"):
		return readMatrix(text, shape, channelsLast)
	default:
		err = advice.Errorf("%v must be mask, downsample:FACTOR, blur:PIXELS or a .npy matrix, not %q", option("Operator"), text)
	}
	return y, advice.Usage(err)
}

// channelsLast reports whether the file of a model's training data had them so. A matrix and a mask then do too.
func channelsLast(m *diffusion.Model) bool { return strings.HasSuffix(m.Form.Layout, "C") }

// moveChannelsFirst reorders each example of a shape in values.
func moveChannelsFirst(values []float64, shape []int) {
	for example := range slices.Chunk(values, numeric.Product(shape)) {
		for i, v := range slices.Clone(example) {
			example[i%shape[0]*numeric.Product(shape[1:])+i/shape[0]] = v
		}
	}
}

func readMatrix(path string, shape []int, channelsLast bool) (y measurement, err error) {
	columns := numeric.Product(shape)
	a, err := pictures.ReadArray(path)
	switch {
	case err != nil:
		return y, err
	case len(a.Shape) != 2 || a.Shape[1] != columns:
		return y, fmt.Errorf("%s has the shape %v, and must be [M %d]: a row for each measurement of the flattened example", path, a.Shape, columns)
	case slices.ContainsFunc(a.Values, numeric.NotFinite):
		return y, fmt.Errorf("%s has a value that is not finite", path)
	}
	if channelsLast {
		moveChannelsFirst(a.Values, shape)
	}
	y.Operator, y.shape = diffusion.Matrix(mat.NewDense(a.Shape[0], columns, a.Values)), a.Shape[:1]
	return y, nil
}

// readObserved returns the values in a .npy, a picture or a table.
func (o SampleJob) readObserved(ctx context.Context, y measurement, m *diffusion.Model) (values []float64, err error) {
	var a datasets.Variable
	path := o.Observed
	switch {
	case m.Floats && len(y.shape) > 1: // The file has the layout of the training data.
		like := m.Like(1)
		like.Shape, like.Classes = y.shape, 0
		e, err := arrays.ReadLike(ctx, path, like)
		if err != nil {
			return nil, err
		}
		a = datasets.Variable{Shape: append([]int{e.Count}, e.Shape...), Values: widened(e.Values)}
	case outputs.HasEnding(path, ".npy"):
		a, err = pictures.ReadArray(path)
	case len(y.shape) == 3 && !m.Floats:
		return readObservedPicture(ctx, path, y.shape, m.Bits)
	case len(y.shape) == 1 && y.factor > 0:
		a, err = o.readRows(ctx, path, m.Names)
	default:
		a, err = o.readRows(ctx, path, nil)
	}
	if err == nil && !slices.Equal(numeric.Squeezed(a.Shape), numeric.Squeezed(y.shape)) {
		err = fmt.Errorf("%s has the shape %v, and the operator makes %v of one example", path, a.Shape, y.shape)
	}
	return a.Values, err
}

// readObservedPicture never enlarges, since pixels that were only interpolated would count as measured.
func readObservedPicture(ctx context.Context, path string, shape []int, bits int) ([]float64, error) {
	picture, err := pictures.ReadOfDepth(ctx, path, datasets.Format{}, bits)
	if err != nil {
		return nil, err
	}
	if height, width := picture.Shape()[2], picture.Shape()[3]; height < shape[1] || width < shape[2] {
		return nil, advice.Errorf("%s is %d×%d, and the operator makes %d×%d of one example: to enlarge it, give %v downsample:FACTOR",
			path, width, height, shape[2], shape[1], option("Operator"))
	}
	if picture, err = pictures.ReadOfDepth(ctx, path, datasets.Format{Channels: shape[0], Height: shape[1], Width: shape[2]}, bits); err != nil {
		return nil, err
	}
	return widened(picture.Float32s()), nil
}

// readRows returns a table as [rows, columns]. If it has any of the names, they are the columns, and NaN where it lacks one.
func (o SampleJob) readRows(ctx context.Context, path string, names []string) (a datasets.Variable, err error) {
	var columns datasets.Variables
	var namesErr error // It does not matter to a file without a header.
	if names != nil {
		columns, namesErr = tables.ReadVariables(ctx, path, names)
	}
	for c, name := range names {
		column := columns[name]
		if column.Levels != nil {
			return a, fmt.Errorf("%s: the column %s holds text, and must hold numbers", path, name)
		}
		if a.Values == nil && column.Values != nil {
			a.Shape = []int{len(column.Values), len(names)}
			a.Values = slices.Repeat([]float64{math.NaN()}, numeric.Product(a.Shape))
		}
		for row, v := range column.Values[:min(len(column.Values), len(a.Values)/len(names))] {
			a.Values[row*len(names)+c] = v
		}
	}
	if a.Values != nil {
		maps.DeleteFunc(columns, func(name string, _ datasets.Variable) bool { return name == "" || slices.Contains(names, name) })
		if len(columns) > 0 {
			o.Warn(advice.Warnf(UnreadColumns, "%s has columns that are not among the model's values, and so are not observed: %s",
				path, quoted(slices.Sorted(maps.Keys(columns)))))
		}
		return a, nil
	}
	t, err := tables.Read(ctx, path, datasets.TableOptions{})
	if err != nil {
		return a, err
	}
	if names != nil && t.Columns[0] != "1" {
		return a, cmp.Or(namesErr, fmt.Errorf("%s has none of the model's columns, which are %s", path, quoted(names)))
	}
	return datasets.Variable{Shape: []int{len(t.Values) / t.Dim, t.Dim}, Values: t.Values}, nil
}

// hide makes values missing where a mask is white. It has a value for each pixel, or for each channel too.
func (y measurement) hide(ctx context.Context, path string, channelsLast bool) (err error) {
	var mask datasets.Variable
	if outputs.HasEnding(path, ".npy") || len(y.shape) != 3 {
		mask, err = pictures.ReadArray(path)
	} else if picture, readErr := pictures.ReadMask(ctx, path, y.shape[1], y.shape[2]); readErr != nil {
		err = readErr
	} else {
		mask = datasets.Variable{Shape: y.shape[1:], Values: widened(picture.Float32s())}
	}
	if err != nil {
		return err
	}
	whole := y.shape
	if channelsLast {
		whole = slices.Concat(y.shape[1:], y.shape[:1])
	}
	switch shape := numeric.Squeezed(mask.Shape); {
	case slices.Equal(shape, numeric.Squeezed(y.shape[1:])):
	case !slices.Equal(shape, numeric.Squeezed(whole)):
		return fmt.Errorf("%s has the shape %v, and the observation has %v", path, mask.Shape, whole)
	case channelsLast:
		moveChannelsFirst(mask.Values, y.shape)
	}
	for i := range y.Values {
		if mask.Values[i%len(mask.Values)] >= 0.5 {
			y.Values[i] = math.NaN()
		}
	}
	return nil
}

func widened(values []float32) []float64 {
	wide := make([]float64, len(values))
	for i, v := range values {
		wide[i] = float64(v)
	}
	return wide
}
