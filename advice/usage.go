package advice

import (
	"cmp"
	"slices"
)

// UsageError is a mistake in the options of a call, and not in its data.
type UsageError struct{ error }

func (e UsageError) Unwrap() error { return e.error }

// Usagef returns a [UsageError] whose message is as [Errorf] makes it.
func Usagef(format string, args ...any) error { return UsageError{Errorf(format, args...)} }

// Usage marks an error, if there is one, as a [UsageError].
func Usage(err error) error {
	if err == nil {
		return nil
	}
	return UsageError{err}
}

// Within refuses an option that is out of range.
func Within[T int | float64](option Option, value, least, most T) error {
	return Usage(CheckRange(option, value, least, most))
}

// OneOf refuses an option that is not supported. An empty one takes the default, and passes.
func OneOf[T ~string](option Option, value T, supported ...T) error {
	return Usage(CheckChoice(option, value, append(slices.Clip(supported), "")...))
}

// Positive refuses an option that was given and is NaN or not above zero.
func Positive[T ~int | ~int64 | ~float64](option Option, given *T) error {
	if given != nil && cmp.Compare(*given, 0) <= 0 { // NaN is less than all.
		return Usagef("%v must be positive, not %v", option, *given)
	}
	return nil
}

// CheckRange says that a value is out of range, if it is. NaN always is. The name is an [Option], or words such as a file's key.
func CheckRange[T int | float64](name any, value, least, most T) error {
	if value >= least && value <= most {
		return nil
	}
	return Errorf("%v must be from %v to %v, not %v", name, least, most, value)
}

// CheckChoice says that a value is not supported, if so. A supported "" goes unlisted.
func CheckChoice[T ~string](name any, value T, supported ...T) error {
	if slices.Contains(supported, value) {
		return nil
	}
	listed := slices.DeleteFunc(slices.Clone(supported), func(s T) bool { return s == "" })
	return Errorf("%v is %q, which mote does not implement: use one of %q", name, value, listed)
}
