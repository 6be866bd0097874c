package modeltest

import (
	"flag"
	"testing"
)

// shortSeeds is how many random histories -short tries, unless -seeds is given.
const shortSeeds = 60

func TestMain(m *testing.M) {
	flag.Parse()
	given := false
	flag.Visit(func(f *flag.Flag) { given = given || f.Name == "seeds" })
	if testing.Short() && !given {
		*seeds = shortSeeds
	}
	m.Run()
}
