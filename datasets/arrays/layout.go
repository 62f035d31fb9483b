package arrays

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
)

// Layouts lists the orders that a file's axes may have. N counts the examples, D the values of a point,
// C the channels and L the steps of a series. H and W are the height and width of a field.
var Layouts = []string{"N", points, rowSeries, "NCL", "NLC", "NHW", "NCHW", "NHWC"}

const (
	points    = "ND"
	rowSeries = "NL"

	layoutOption advice.Option = "Layout"
)

// layoutOf returns that of the examples' file, or else the one with channels first.
func layoutOf(e *datasets.Examples) string {
	if e.Form.Layout != "" {
		return e.Form.Layout
	}
	return []string{points, "NCL", "NCHW"}[min(len(e.Shape), 3)-1]
}

// chooseLayout checks the layout of an array or, if none is given, finds the evident one.
func chooseLayout(layout string, shape []int) (string, error) {
	const mostColours = 4
	switch s, to := shape, layoutOption.To; {
	case slices.Contains(s, 0) || len(s) == 0:
		return "", fmt.Errorf("there are no examples (shape %v); save at least one", s)
	case len(s) > 4:
		return "", fmt.Errorf("the shape %v has over four axes; reshape it to [N,C,H,W], with further axes among the channels", s)
	case layout != "" && len(layout) != len(s):
		return "", fmt.Errorf("the shape %v has %d axes, and the layout %s has %d; give one that has as many", s, len(s), layout, len(layout))
	case layout != "":
		return layout, nil
	case len(s) < 3:
		return points[:len(s)], nil
	case len(s) == 3:
		return "", advice.Usagef("the shape %v may be series or fields: say which, with %v (channels, then steps), %v or %v",
			s, to("NCL"), to("NLC"), to("NHW"))
	case s[3] <= mostColours && s[1] > mostColours, s[1] == s[2] && s[3] < s[2]:
		return "", advice.Usagef("the shape %v may have its channels last: say where they are, with %v or %v", s, to("NHWC"), to("NCHW"))
	}
	return "NCHW", nil
}

// exampleAxes returns the letters of an example's axes in memory.
func exampleAxes(layout string) string {
	switch {
	case strings.Contains(layout, "L"):
		return "CL"
	case strings.Contains(layout, "H"):
		return "CHW"
	}
	return "D"
}

// arrangement says where an array has the values of its examples, in elements.
type arrangement struct {
	shape   []int // of an example
	stride  int   // from one example to the next
	offsets []int // of each value of the first
}

// arrange is for an array of a shape. In Fortran's order, the first index varies fastest.
func arrange(layout string, shape []int, fortran bool) arrangement {
	strides, stride := make([]int, len(shape)), 1
	for axis := range shape {
		if !fortran {
			axis = len(shape) - 1 - axis
		}
		strides[axis] = stride
		stride *= shape[axis]
	}
	a := arrangement{stride: strides[0], offsets: []int{0}}
	for _, letter := range exampleAxes(layout) {
		axis := strings.IndexRune(layout, letter)
		if axis < 0 {
			a.shape = append(a.shape, 1)
			continue
		}
		a.shape = append(a.shape, shape[axis])
		offsets := make([]int, 0, len(a.offsets)*shape[axis])
		for _, offset := range a.offsets {
			for i := range shape[axis] {
				offsets = append(offsets, offset+i*strides[axis])
			}
		}
		a.offsets = offsets
	}
	return a
}

// fileShape returns the shape of an array that holds the examples in their layout.
func fileShape(e *datasets.Examples) ([]int, error) {
	layout, shape, size := layoutOf(e), []int{e.Count}, 1
	axes := exampleAxes(layout)
	known := slices.Contains(Layouts, layout) && len(axes) == len(e.Shape)
	for i := 1; known && i < len(layout); i++ {
		shape = append(shape, e.Shape[strings.IndexByte(axes, layout[i])])
		size *= shape[i]
	}
	if !known || size != e.Size() {
		return nil, fmt.Errorf("examples of the shape %v cannot have the layout %.20q", e.Shape, layout)
	}
	return shape, nil
}
