package calendar_test

import (
	"fmt"

	"github.com/mote/mote/datasets/calendar"
)

// A file lists month ends from the newest, and lacks November.
func ExampleArrange() {
	cells := []string{"31/12/2023", "31/10/2023", "30/09/2023"}
	timeline, err := calendar.Arrange(calendar.Rows{
		Offsets: []int{0, len(cells)},
		Indices: []calendar.Column{{Name: "date", At: func(row int) string { return cells[row] }}},
		Line:    func(row int) int { return row + 2 },
	}, calendar.Options{})
	if err != nil {
		panic(err)
	}
	for step := range timeline.Offsets[1] {
		_, present := timeline.Row(step)
		fmt.Println(timeline.At(step), present)
	}
	fmt.Println("next:", timeline.Time(0, 4))
	// Output:
	// 2023-09-30 true
	// 2023-10-31 true
	// 2023-11-30 false
	// 2023-12-31 true
	// next: 2024-01-31
}
