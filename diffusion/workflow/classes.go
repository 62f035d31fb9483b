package workflow

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/phrase"
)

// classNumber finds a class by its name, or else by its number. Where folders are called
// "3" and "07", a number means such a name, and never a place in the list.
func classNumber(class *string, names []string) (*int, error) {
	if class == nil {
		return nil, nil
	}
	if k := slices.Index(names, *class); k >= 0 {
		return &k, nil
	}
	number, notNumber := strconv.Atoi(*class)
	numbered := false
	for k, name := range names {
		value, err := strconv.Atoi(name)
		if err == nil && notNumber == nil && value == number {
			return &k, nil
		}
		numbered = numbered || err == nil
	}
	switch {
	case numbered:
		return nil, advice.Usagef("no class is named %q: give one of %s", *class, quoted(names))
	case notNumber == nil:
		return &number, nil
	case names == nil:
		return nil, advice.Usagef("no class is named %q: this model's classes, if it has any, have only numbers", *class)
	}
	return nil, advice.Usagef("no class is named %q: give a number, or one of %s", *class, quoted(names))
}

// classMix returns the classes of n samples, or of enough to repeat. However many are taken from the start,
// their shares are close to those of the counts. This is Sainte-Laguë's apportionment.
func classMix(counts []int, n int) []int {
	const mostWork = 1 << 26
	classes, given := make([]int, min(n, 1<<20, mostWork/len(counts))), make([]int, len(counts))
	for i := range classes {
		next := 0
		for class, count := range counts {
			if count*(2*given[next]+1) > counts[next]*(2*given[class]+1) {
				next = class
			}
		}
		classes[i] = next
		given[next]++
	}
	return classes
}

func quoted(texts []string) string {
	list := make([]string, len(texts))
	for i, text := range texts {
		list[i] = strconv.Quote(text)
	}
	return phrase.List(list)
}

// relabel numbers the classes of images as the training images do.
func relabel(images, training *datasets.Images, source string) error {
	if training.Labels == nil || images.Labels == nil {
		images.Labels, images.Classes, images.ClassNames = nil, 0, nil
		return nil
	}
	numbers := map[string]int{}
	for class := range training.Classes {
		numbers[strconv.Itoa(class)] = class
	}
	for class, name := range training.ClassNames {
		numbers[name] = class
	}
	for i, label := range images.Labels {
		name := strconv.Itoa(label)
		if images.ClassNames != nil {
			name = images.ClassNames[label]
		}
		number, known := numbers[name]
		if !known {
			return fmt.Errorf("%s has the class %q, and the training images do not: remove it", source, name)
		}
		images.Labels[i] = number
	}
	images.Classes, images.ClassNames = training.Classes, training.ClassNames
	return nil
}
