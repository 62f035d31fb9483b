package tables

// R's dump format, as the CmdStan Guide gives it: assignments of numbers, ranges, c(…) and structure(…, .Dim = …).

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/scanner"
	"unicode"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/internal/memory"
)

// startsDump matches an assignment, after any comments. It leaves out one such as n = 20, which may be the title of a table.
var startsDump = regexp.MustCompile("^(\\s*#.*\n)*\\s*[\"'`]?[\\w.]+[\"'`]?\\s*(<-|=\\s*(c|structure)\\()")

type dumpReader struct {
	scanner.Scanner
	token string
	line  int
}

func (d *dumpReader) take() string {
	taken := d.token
	d.Scan()
	for d.TokenText() == "#" {
		for d.Peek() != '\n' && d.Peek() != scanner.EOF {
			d.Next()
		}
		d.Scan()
	}
	d.token, d.line = d.TokenText(), d.Line
	return taken
}

func (d *dumpReader) accept(token string) bool {
	found := d.token == token
	if found {
		d.take()
	}
	return found
}

func (d *dumpReader) expected(what string) error {
	return fmt.Errorf("line %d: expected %s, not %.40q; R's dump format has only such lines as y <- c(1, 2)", d.line, what, d.token)
}

// assignments reads the variables of a dump.
func (r *variableReader) assignments(text string) (datasets.Variables, error) {
	d := &dumpReader{}
	d.Init(strings.NewReader(text))
	d.Mode, d.Error = scanner.GoTokens&^scanner.ScanComments, func(*scanner.Scanner, string) {}
	d.IsIdentRune = func(c rune, i int) bool {
		return unicode.IsLetter(c) || i > 0 && (c == '.' || c == '_' || unicode.IsDigit(c))
	}
	variables := datasets.Variables{}
	for d.take(); d.token != ""; d.accept(";") {
		name := strings.Trim(d.take(), "\"'`")
		if !d.accept("=") && (!d.accept("<") || !d.accept("-")) {
			return nil, d.expected("<-")
		}
		v, err := d.value(0)
		if err != nil {
			return nil, err
		}
		if !r.wants(name) {
			v = datasets.Variable{Err: datasets.ErrNotWanted}
		} else if v.Err != nil {
			v.Err = fmt.Errorf("%.60s %w", name, v.Err)
		}
		variables[name] = v
	}
	return variables, nil
}

// value gives its own error to one that is well formed, but is no array of numbers.
func (d *dumpReader) value(depth int) (datasets.Variable, error) {
	v, err := d.term(depth)
	if err != nil || !d.accept(":") {
		return v, err
	}
	to, err := d.term(depth)
	if err != nil || len(v.Values) != 1 || len(to.Values) != 1 {
		return v, cmp.Or(err, d.expected("a range of whole numbers before this"))
	}
	from, length := v.Values[0], to.Values[0]-v.Values[0]
	values, err := filled(math.Abs(length)+1, func(i int) float64 { return from + math.Copysign(float64(i), length) })
	return datasets.Variable{Shape: []int{len(values)}, Values: values}, err
}

func filled(n float64, element func(i int) float64) ([]float64, error) {
	if !(0 <= n && n <= math.MaxInt32) {
		return nil, fmt.Errorf("a vector cannot have %v elements", n)
	}
	values, err := memory.Floats("the data", int(n))
	for i := range values {
		values[i] = element(i)
	}
	return values, err
}

var dumpWords = map[string]float64{"NA": math.NaN(), "NA_real_": math.NaN(), "NA_integer_": math.NaN(), "TRUE": 1, "T": 1, "FALSE": 0, "F": 0}

func (d *dumpReader) term(depth int) (datasets.Variable, error) {
	sign := 1.0
	if !d.accept("+") && d.accept("-") {
		sign = -1
	}
	if d.token == "" || strings.ContainsAny(d.token[:1], "(),:;=<-") || depth > maxAxes {
		return datasets.Variable{}, d.expected("a value")
	}
	if unicode.IsDigit(rune(d.token[0])) && d.Peek() == 'L' {
		d.Next()
	}
	text := d.take()
	if d.accept("(") {
		v, err := d.call(text, depth+1)
		floats.Scale(sign, v.Values)
		return v, err
	}
	var err error
	x, known := dumpWords[text]
	if !known {
		x, err = strconv.ParseFloat(text, 64)
	}
	if err != nil {
		return datasets.Variable{Err: fmt.Errorf("holds %.40s, which is no number; number any categories from 1", text)}, nil
	}
	return datasets.Variable{Values: []float64{sign * x}}, nil
}

// call reads the arguments of a function, after its parenthesis.
func (d *dumpReader) call(function string, depth int) (v datasets.Variable, err error) {
	var dims []float64
	for count := 0; !d.accept(")"); count++ {
		if count > 0 && !d.accept(",") {
			return v, d.expected("a comma or )")
		}
		d.accept(".")
		label := d.token
		arg, err := d.value(depth)
		named := err == nil && d.accept("=")
		if named {
			arg, err = d.value(depth)
		}
		switch {
		case err != nil:
			return v, err
		case function != "structure" || count == 0:
			v.Values, v.Err = append(v.Values, arg.Values...), cmp.Or(v.Err, arg.Err)
		case named && strings.EqualFold(label, "dim"):
			dims, v.Err = arg.Values, cmp.Or(v.Err, arg.Err)
		}
	}
	switch function {
	case "integer", "double", "numeric", "logical":
		v.Values, err = filled(append(v.Values, 0)[0], func(int) float64 { return 0 })
	case "as.integer":
		for i, x := range v.Values {
			v.Values[i] = math.Trunc(x)
		}
	case "c", "structure", "as.double", "as.numeric":
	default:
		v.Err = fmt.Errorf("is made by %.40s(); dump it as a vector or an array of numbers", function)
	}
	v.Shape = []int{len(v.Values)}
	if len(dims) > 0 && v.Err == nil {
		v = byRows(v.Values, dims)
	}
	return v, err
}

// byRows returns an array whose last index runs fastest, from R's order, in which the first does.
func byRows(values, dims []float64) datasets.Variable {
	v := datasets.Variable{Values: make([]float64, len(values))}
	for _, size := range dims {
		v.Shape = append(v.Shape, int(min(size, math.MaxInt32)))
	}
	if len(dims) > maxAxes || slices.Min(v.Shape) < 0 || ndarray.Product(v.Shape...) != int64(len(values)) {
		return datasets.Variable{Err: fmt.Errorf("has %d elements, which do not fill its dimensions %.60s", len(values), fmt.Sprint(dims))}
	}
	for i, x := range values {
		at := 0
		for _, size := range v.Shape {
			at, i = at*size+i%size, i/size
		}
		v.Values[at] = x
	}
	return v
}
