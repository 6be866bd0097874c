package source

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/casement-project/casement/api/v1alpha1"
)

// writers is how many of a source's writes are in flight at once.
const writers = 16

// Change makes a WindowsHost what its source says. Before is nil for a new one.
type Change struct {
	Before *v1alpha1.WindowsHost
	After  *v1alpha1.WindowsHost
}

// Apply tries every change, whatever becomes of the others. It returns those that were written, and the first error.
func Apply(ctx context.Context, hosts Hosts, changes []Change) ([]Change, error) {
	written := make([]Change, len(changes))
	var group errgroup.Group
	group.SetLimit(writers)
	for i, c := range changes {
		group.Go(func() error {
			after, err := c.write(ctx, hosts)
			if err != nil {
				return fmt.Errorf("write WindowsHost %s: %w", c.After.Name, err)
			}
			written[i] = Change{Before: c.Before, After: after}
			return nil
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(written, func(c Change) bool { return c.After == nil }), err
}

func (c Change) write(ctx context.Context, hosts Hosts) (*v1alpha1.WindowsHost, error) {
	if c.Before == nil {
		return c.After, hosts.Create(ctx, c.After)
	}
	return hosts.Patch(ctx, c.Before, c.After)
}
