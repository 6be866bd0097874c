package apply

import (
	"context"
	"encoding/base64"
	"errors"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/disk"
)

func (a *Applier) roots() SharedList {
	return SharedList{
		machine: a.Machine, set: encodedSet{a.Roots}, journal: &a.State.Journal.Roots,
		describe: func(item string) string {
			return "the root certificate with SHA-256 " + disk.Sum([]byte(decode(item)))
		},
	}
}

// encodedSet names binary items in base64, which the journal can hold.
type encodedSet struct{ set host.Set }

func (e encodedSet) Has(ctx context.Context, item string) (bool, error) {
	return e.set.Has(ctx, decode(item))
}

func (e encodedSet) Add(ctx context.Context, item string) error { return e.set.Add(ctx, decode(item)) }

func (e encodedSet) Remove(ctx context.Context, item string) error {
	return e.set.Remove(ctx, decode(item))
}

func decode(item string) string {
	der, _ := base64.StdEncoding.DecodeString(item)
	return string(der)
}

// ReconcileRoots makes the agent's root certificates those of the active plan.
func (a *Applier) ReconcileRoots(ctx context.Context) error {
	var wanted []string
	for _, der := range a.State.Active().GetLive().GetRootCertificates() {
		wanted = append(wanted, base64.StdEncoding.EncodeToString(der))
	}
	for _, root := range wanted {
		// One that Windows will never take must not keep the others, or the rest of the plan, from the host.
		if err := a.roots().Ensure(ctx, []string{root}); errors.Is(err, host.ErrBadCertificate) {
			a.Log.Warn("left out a root certificate", "error", err)
		} else if err != nil {
			return err
		}
	}
	return a.roots().Drop(ctx, wanted)
}
