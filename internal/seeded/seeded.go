// Package seeded makes the property tests that import it repeat themselves. -rapid.seed tries others.
package seeded

import (
	"flag"

	_ "pgregory.net/rapid" // which defines the flags
)

func init() {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
}
