// Command casement is Casement's command line.
package main

import (
	"context"
	"os"

	"github.com/casement-project/casement/cli"
)

func main() {
	os.Exit(cli.Main(context.Background()))
}
