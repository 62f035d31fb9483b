package chains

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Readers of CmdStan's CSV take a dot to start an index, and a name that ends in two underscores to be the
// sampler's. They take an array's shape from its last column, and expect the first index to vary fastest.

var (
	elementName  = regexp.MustCompile(`^(.+)\[([1-9]\d*(?:,[1-9]\d*)*)\]$`)
	tupleElement = regexp.MustCompile(`^\w+(\[[\d,]+\])?(:\d+(\[[\d,]+\])?)+$`) // such as x[2]:1[3], which is x.2:1.3
	indexMarks   = strings.NewReplacer("[", ".", ",", ".", "]", "")
	notInAName   = regexp.MustCompile(`[^\pL\pN_]+`)
)

// stanColumn is a column of a chain's CSV.
type stanColumn struct {
	name  string
	place int // among the layout's names
}

// stanVariable is a scalar, or the elements of an array.
type stanVariable struct {
	name    string
	places  []int
	indices [][]int
}

// Columns returns how a chain's CSV spells each of some names, such as z.1 for z[1].
func Columns(names []string) []string {
	spelt := make([]string, len(names))
	for _, column := range stanColumns(names) {
		spelt[column.place] = column.name
	}
	return spelt
}

// stanColumns returns the columns for some names, in the order that readers expect and under names that they accept.
func stanColumns(names []string) (columns []stanColumn) {
	variables := stanVariables(names)
	// ArviZ has axes of these names. A name that is fine as it is keeps it, whatever comes first.
	taken, kept := map[string]bool{"chain": true, "draw": true}, make([]bool, len(variables))
	for i, v := range variables {
		if stanWord(v.name) == v.name && !taken[v.name] {
			kept[i], taken[v.name] = true, true
		}
	}
	for i, v := range variables {
		word := stanWord(v.name)
		if tupleElement.MatchString(v.name) {
			word = indexMarks.Replace(v.name)
		}
		for n := 2; !kept[i] && taken[word]; n++ {
			word = strings.TrimRight(stanWord(v.name), "_") + "_" + strconv.Itoa(n)
		}
		taken[word] = true
		for k, place := range v.places {
			name := word
			for _, index := range v.indices[k] {
				name += "." + strconv.Itoa(index)
			}
			columns = append(columns, stanColumn{name, place})
		}
	}
	return columns
}

// stanWord spells a name with letters, digits and underscores alone.
func stanWord(name string) string {
	word := notInAName.ReplaceAllString(strings.TrimSuffix(name, "]"), "_")
	if word == "" || strings.HasSuffix(word, "__") {
		return strings.TrimRight(word, "_") + "_"
	}
	return word
}

// stanVariables gathers names such as z[1,2] into arrays. The elements of one that is not whole are scalars.
func stanVariables(names []string) (variables []stanVariable) {
	var gathered []*stanVariable
	arrays := map[string]*stanVariable{}
	for place, name := range names {
		match := elementName.FindStringSubmatch(name)
		if match == nil {
			gathered = append(gathered, &stanVariable{name, []int{place}, [][]int{nil}})
			continue
		}
		v := arrays[match[1]]
		if v == nil {
			v = &stanVariable{name: match[1]}
			arrays[v.name] = v
			gathered = append(gathered, v)
		}
		var index []int
		for digits := range strings.SplitSeq(match[2], ",") {
			i, _ := strconv.Atoi(digits) // An overflow gives the largest int, which no array reaches.
			index = append(index, i)
		}
		v.places, v.indices = append(v.places, place), append(v.indices, index)
	}
	for _, v := range gathered {
		if whole, ok := v.columnMajor(); ok {
			variables = append(variables, whole)
			continue
		}
		for _, place := range v.places {
			variables = append(variables, stanVariable{names[place], []int{place}, [][]int{nil}})
		}
	}
	return variables
}

// columnMajor orders the elements with the first index fastest, and reports whether they are each of an array once.
func (v stanVariable) columnMajor() (stanVariable, bool) {
	shape := slices.MaxFunc(v.indices, slices.Compare)
	ordered := stanVariable{v.name, make([]int, len(v.places)), make([][]int, len(v.places))}
	for k, index := range v.indices {
		if len(index) != len(shape) {
			return v, false
		}
		at, stride := 0, 1
		for axis, i := range index {
			if i > shape[axis] || shape[axis] > len(v.places)/stride {
				return v, false
			}
			at += (i - 1) * stride
			stride *= shape[axis]
		}
		if stride != len(v.places) || ordered.indices[at] != nil {
			return v, false
		}
		ordered.places[at], ordered.indices[at] = v.places[k], index
	}
	return ordered, true
}
