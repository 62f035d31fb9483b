package tables

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRsDumpFormatIsRead(t *testing.T) {
	for text, want := range map[string]string{
		"y <- 3L\nL <- 2":        "[] [3]",
		"x <- 1\nL<-2\ny<-1e+05": "[] [100000]",
		"# made by R\r\n\"y\" <-\r\nc(-1.5, NA, Inf, .5, 010) # five\r\n": "[5] [-1.5 NaN +Inf 0.5 10]",
		"x = c(1); `y` = 3:1":                                                      "[3] [3 2 1]",
		"y <- c(a = 1, 4:5, TRUE)":                                                 "[4] [1 4 5 1]",
		"y <- -as.integer(c(1.5, -2.7))":                                           "[2] [-1 2]",
		"y <- integer(0)":                                                          "[0] []",
		"y <- structure(1:6, .Dim = c(2L, 3L))":                                    "[2 3] [1 3 5 2 4 6]",
		"y <- structure(c(1, 2, 3, 4, 5, 6, 7, 8), dim = c(2, 2, 2))":              "[2 2 2] [1 5 3 7 2 6 4 8]",
		`y <- structure(c(1, 2), .Dim = 1:2, .Dimnames = list(NULL, c("a", "b")))`: "[1 2] [1 2]",
		`y <- structure(c(2L, 1L), .Label = c("a", "b"), class = "factor"); x <- list("a", 1)`: "[2] [2 1]",
		`y <- c("a")`:                       `y holds "a", which is no number`,
		"y <- rep(1, 3)":                    "y is made by rep()",
		"y <- structure(1:3, .Dim = 2:3)":   "y has 3 elements, which do not fill",
		"x <- 1\ny <- c(1, 2":               "line 2: expected a comma or )",
		"y <- 1:1e15":                       "cannot have",
		"y <- " + strings.Repeat("c(", 1e3): "expected a value",
	} {
		path := filepath.Join(t.TempDir(), "m.data.R")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		values, err := ReadVariables(t.Context(), path, []string{"y"})
		if got := fmt.Sprint(values["y"].Shape, values["y"].Values, err); !strings.Contains(got, want) {
			t.Errorf("%.60q gives %s, not %s", text, got, want)
		}
	}
}
