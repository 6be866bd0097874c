package apply

import (
	"context"
	"fmt"
	"slices"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/local"
)

// SharedList is a machine-wide list, of which the agent owns only the items that it added.
type SharedList struct {
	machine  *local.Machine
	set      host.Set
	journal  *[]string
	describe func(item string) string
	// routine means that adding an item is no repair.
	routine bool
}

// Ensure adds the items that are missing.
func (l SharedList) Ensure(ctx context.Context, items []string) error {
	for _, item := range items {
		has, err := l.set.Has(ctx, item)
		if err == nil && !has {
			*l.journal = append(local.Without(*l.journal, item), item)
			if err = l.machine.Save(); err == nil {
				err = l.set.Add(ctx, item)
			}
		}
		if err != nil {
			return fmt.Errorf("adding %s: %w", l.describe(item), err)
		}
		switch {
		case has:
		case l.routine:
			l.machine.Log.Info("added " + l.describe(item))
		default:
			l.machine.Changed("added %s", l.describe(item))
		}
	}
	return nil
}

// Drop deletes the agent's own items, except these.
func (l SharedList) Drop(ctx context.Context, keep []string) error {
	for _, item := range *l.journal {
		if slices.Contains(keep, item) {
			continue
		}
		if err := l.set.Remove(ctx, item); err != nil {
			return fmt.Errorf("deleting %s: %w", l.describe(item), err)
		}
		*l.journal = local.Without(*l.journal, item)
		l.machine.Changed("deleted %s", l.describe(item))
	}
	return l.machine.Save()
}
