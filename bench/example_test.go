package bench_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mote/mote/bench"
	"github.com/mote/mote/kernels/cpu"
)

func ExampleRun() {
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		log.Fatal(err)
	}
	result, err := bench.Run(context.Background(), device, "kalman", bench.Options{Batch: 16, Length: 500})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3g s a call, on %s\n", result.Seconds, result.Device)
}

func ExampleUNetWorkloads() {
	fmt.Println(bench.UNetWorkloads())
	// Output: [train sample]
}
