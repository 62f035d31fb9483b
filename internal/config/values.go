package config

import (
	"fmt"
	"slices"
)

// Within says that a setting is out of range, if it is. NaN always is.
func Within[T int | float64](name string, value, least, most T) error {
	if value >= least && value <= most {
		return nil
	}
	return fmt.Errorf("%s must be from %v to %v, not %v", name, least, most, value)
}

// OneOf says that a setting has no supported value, if so. A supported "" goes unlisted.
func OneOf[T ~string](name string, value T, supported ...T) error {
	if slices.Contains(supported, value) {
		return nil
	}
	listed := slices.DeleteFunc(supported, func(s T) bool { return s == "" })
	return fmt.Errorf("%s is %q, which mote does not implement: use one of %q", name, value, listed)
}
