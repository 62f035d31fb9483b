package chains_test

import (
	"fmt"
	"io/fs"
	"log"
	"os"

	"github.com/mote/mote/datasets/chains"
)

// Two chains of two draws arrive a draw at a time, and become CmdStan's files.
func ExampleCreate() {
	dir, err := os.MkdirTemp("", "draws")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	w, err := chains.Create(dir, chains.Layout{Chains: 2, Draws: 2, Names: []string{"mu"}})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer func() { _ = w.Close() }()
	_ = w.Write([]float64{0.1, 0.3}) // After a failure, Commit fails too.
	_ = w.Write([]float64{0.2, 0.4})
	err = w.Commit()
	files, _ := fs.Glob(os.DirFS(dir), "*.csv")
	fmt.Println(files, err)
	// Output: [chain_1.csv chain_2.csv] <nil>
}
