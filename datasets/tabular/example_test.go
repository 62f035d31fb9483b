package tabular_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mote/mote/datasets/tabular"
)

// A spreadsheet has saved a title, semicolons and decimal commas.
func ExampleOpen() {
	const saved = "Rainfall in 2024\n\nfarm;rain\nnorth;61,5\nsouth;37,25\n"
	file, err := tabular.Open(context.Background(), saved, tabular.Options{})
	if err != nil {
		log.Fatal(err)
	}
	columns, err := file.Read(context.Background(), tabular.Request{Numbers: [][]int{{1}}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(file.Names, columns.Numbers[0], columns.Lines)
	// Output: [farm rain] [61.5 37.25] [4 5]
}
