package advice

import "slices"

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

// Within refuses a value that is out of range. NaN always is.
func Within[T int | float64](option Option, value, least, most T) error {
	if value >= least && value <= most {
		return nil
	}
	return Usagef("%v must be from %v to %v, not %v", option, least, most, value)
}

// OneOf refuses a value that is not supported. An empty one takes the default, and passes.
func OneOf[T ~string](option Option, value T, supported ...T) error {
	if value == "" || slices.Contains(supported, value) {
		return nil
	}
	return Usagef("%v is %q, which mote does not implement: use one of %q", option, value, supported)
}
