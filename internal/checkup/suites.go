package checkup

import (
	"context"
	"fmt"

	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
)

// CPU returns the suite of one instruction set.
func CPU(options cpu.Options, precision kernels.Precision) Suite {
	open := func() (kernels.Device, error) { return cpu.New(options) }
	return Suite{open, []Family{LanePrograms(conformance.LaneTable()), Networks(precision, conformance.Table(), nil)}}
}

// GPU returns the suites of a card, given its precisions, which share the table's small products.
// What takes longest to compile comes first, so that the cores end together.
func GPU(open func(kernels.Precision) (kernels.Device, error), precisions []kernels.Precision) []Suite {
	in := func(precision kernels.Precision) func() (kernels.Device, error) {
		return func() (kernels.Device, error) { return open(precision) }
	}
	suites := []Suite{{in(kernels.Float32), append(Algorithms(), LanePrograms(conformance.LaneTable()))}}
	for i, precision := range precisions {
		large := append(conformance.Products(conformance.Large(), 1, 0), conformance.Others(conformance.Large(), precision)...)
		small := append(conformance.Products(conformance.Table(), len(precisions), i), conformance.Others(conformance.Table(), precision)...)
		suites = append(suites, Suite{in(precision), []Family{Networks(precision, small, large)}})
	}
	return suites
}

// Networks checks small cases against their references, and large ones beside the CPU.
func Networks(precision kernels.Precision, small, large []conformance.Case) Family {
	family := Family{Name: fmt.Sprint("networks in ", precision)}
	for _, c := range large {
		family.Cases = append(family.Cases, besideCPU(c.String(), func(_ context.Context, device, host kernels.Device) error {
			return c.CheckBeside(device, host)
		}))
	}
	for _, c := range small {
		family.Cases = append(family.Cases, Case{c.String(), func(_ context.Context, device kernels.Device) error { return c.Check(device) }})
	}
	return family
}

// LanePrograms checks random programs against the reference interpreter.
func LanePrograms(cases []conformance.LaneCase) Family {
	family := Family{Name: "random lane programs"}
	for _, c := range cases {
		family.Cases = append(family.Cases, Case{c.String(), func(_ context.Context, device kernels.Device) error { return c.Check(device) }})
	}
	return family
}

// besideCPU gives a check one core of the CPU, since the others have cases of their own.
func besideCPU(name string, check func(ctx context.Context, device, host kernels.Device) error) Case {
	return Case{name, func(ctx context.Context, device kernels.Device) error {
		host, err := cpu.New(cpu.Options{Threads: 1})
		if err != nil {
			return err
		}
		defer host.Close() //nolint:errcheck // It cannot fail.
		return check(ctx, device, host)
	}}
}
