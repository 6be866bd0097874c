package commands

import (
	"bufio"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/casement-project/casement/cli/internal/view"
)

func addYes(cmd *cobra.Command) *bool { return cmd.Flags().BoolP("yes", "y", false, "ask no question") }

// confirm takes anything but a yes for a no.
func confirm(cmd *cobra.Command, explain func(*view.Page)) error {
	page := view.NewPage(cmd.ErrOrStderr())
	explain(page)
	if err := page.Print(); err != nil {
		return err
	}
	fmt.Fprint(cmd.ErrOrStderr(), "Go on? [y/N] ")
	answer, err := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
	switch answer = strings.ToLower(strings.TrimSpace(answer)); {
	case answer == "y" || answer == "yes":
		return nil
	case err != nil:
		fmt.Fprintln(cmd.ErrOrStderr())
		return errors.New("there was no answer, so nothing was done; --yes skips the question")
	}
	return errors.New("nothing was done")
}
