package lanes

// A job copies its streams to a GPU and back. These functions spare or speed that for slices that serve many jobs, such
// as a datasets.Series' Values. They do nothing on a CPU, so the same code runs on any device.

// Holder is a [Runner] with memory of its own. Callers use [Pin], [Keep], [Fetch] and [Send], which give it no empty slice.
type Holder interface {
	Pin(values []float64) (release func(), err error)
	Keep(values []float64) (release func(), err error)
	Fetch(values []float64) error
	Send(values []float64) error
}

// Pin lets the device copy straight from and to some values, until release is called or the device is closed.
// Only the speed of jobs changes. Pinning takes longer than one copy saves.
func Pin(device Runner, values []float64) (release func(), err error) {
	if h, ok := device.(Holder); ok && len(values) > 0 {
		return h.Pin(values)
	}
	return func() {}, nil
}

// Keep copies some values to the device, until release is called or the device is closed. A stream that lies in them is then
// read and written there, and never copied. So call [Fetch] before looking at results or giving them to an engine as data, and
// [Send] after changing the values. Releasing them fetches nothing. If the device is full, the error is a kernels.OutOfMemoryError.
//
// Any call's data may be kept. So may the results of a [Job], and of the Into methods of packages hmm and kalman.
// Other calls finish their results on the host.
func Keep(device Runner, values []float64) (release func(), err error) {
	if h, ok := device.(Holder); ok && len(values) > 0 {
		return h.Keep(values)
	}
	return func() {}, nil
}

// Fetch brings any part of some kept values up to date from the device's copy. It leaves other values alone.
func Fetch(device Runner, values []float64) error {
	if h, ok := device.(Holder); ok && len(values) > 0 {
		return h.Fetch(values)
	}
	return nil
}

// Send brings the device's copy of any part of some kept values up to date. It leaves other values alone.
func Send(device Runner, values []float64) error {
	if h, ok := device.(Holder); ok && len(values) > 0 {
		return h.Send(values)
	}
	return nil
}
