package tables_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/tables"
)

// A spreadsheet has saved a title, semicolons and decimal commas, and a month is absent.
func ExampleRead() {
	dir, err := os.MkdirTemp("", "rain")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	path := filepath.Join(dir, "rain.csv")
	_ = os.WriteFile(path, []byte("Rainfall\n\nmonth;rain\n2024-01;61,5\n2024-02;37,25\n2024-04;40\n"), 0o666)

	table, err := tables.Read(context.Background(), path, datasets.TableOptions{})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(table.Columns, table.Values, table.Time(0, 4))
	// Output: [rain] [61.5 37.25 NaN 40] 2024-05
}
