// Package optional reads options that are pointers, so that a zero can be told from none.
package optional

// Or returns what was given, or else the fallback.
func Or[T any](given *T, fallback T) T {
	if given == nil {
		return fallback
	}
	return *given
}
