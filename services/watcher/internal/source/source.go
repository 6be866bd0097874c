// Package source is the interface between the controller and the places that hosts come from. Each has a directory below this one.
package source

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/cache"
)

// Source keeps the WindowsHosts of one origin in step with it.
type Source interface {
	// Sync reports the changes that the hosts need, and is called again as they are written.
	// After an error the report still holds.
	Sync(ctx context.Context, now time.Time) (Report, error)
}

// Hosts is where sources read.
type Hosts = cache.Reader[*v1alpha1.WindowsHost]

// Report is what the controller needs to know of a source.
type Report struct {
	// Changes are written each on its own, so that a slow or refused one holds up no other.
	Changes []Change
	// Unsettled is true while some entry may lack a WindowsHost for which Changes has none.
	Unsettled bool
	// Fault applies to every host of the source.
	Fault reason.Finding
	// Notices is by pool, for what has no WindowsHost to show it.
	Notices map[string]reason.Finding
	Stuck   []Stuck
	// Deleted holds the hosts whose own deletion is confirmed as an order to remove their nodes.
	Deleted map[types.UID]bool
	// Wake is when time alone changes the report; zero for never.
	Wake time.Time
}

// Stuck is an object that should have become a host by now.
type Stuck struct {
	Name    string
	Pool    string
	Created time.Time
}

// Change makes a WindowsHost what its source says. Before is nil for a new one.
type Change struct {
	Before *v1alpha1.WindowsHost
	After  *v1alpha1.WindowsHost
	// Written, if set, is called once the change is stored.
	Written func()
}

// Lists reports whether the change adds a host that may be the machine of one that is leaving.
func (c Change) Lists() bool {
	return (c.Before == nil || c.Before.Leaving()) && !c.After.Leaving() && !c.After.RemovedByOwner()
}

// Unlists reports whether the change has Casement remove a node.
func (c Change) Unlists() bool {
	return c.Before != nil && !c.Before.Leaving() && c.After.Leaving() && !c.After.RemovedByOwner()
}

// Apply writes the change.
func (c Change) Apply(ctx context.Context, hosts cache.Store[*v1alpha1.WindowsHost]) (err error) {
	if c.Before == nil {
		err = hosts.Create(ctx, c.After.DeepCopy())
	} else {
		_, err = hosts.Patch(ctx, c.Before, c.After)
	}
	if err != nil {
		return fmt.Errorf("write WindowsHost %s: %w", c.After.Name, err)
	}
	if c.Written != nil {
		c.Written()
	}
	return nil
}
