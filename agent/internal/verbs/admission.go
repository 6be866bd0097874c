package verbs

import (
	"context"
	"errors"
	"time"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/local"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// lockWait outlasts any pass of the resident agent, but not another verb's slow step.
const lockWait = 10 * time.Second

// admit decides whether a request may run here and now. A refusal changes nothing.
func (c *call) admit(ctx context.Context, v verb) error {
	target := c.request.GetTarget()
	if v.ordered && (target.GetHostId() == "" || target.GetClusterId() == "") {
		return errors.New("the request does not say which host and cluster it is for")
	}
	if err := c.identify(target); err != nil || !v.locks {
		return err
	}
	if !c.Info.Administrator {
		return reason.PreflightFailed.Errorf("the SSH user is not an administrator")
	}
	if err := c.lock(ctx); err != nil {
		return err
	}
	// The lock's last holder may have changed anything.
	if err := c.identify(target); err != nil || !v.ordered {
		return err
	}
	if c.State == nil {
		return c.checkStateKept(v)
	}
	if sequence := c.request.GetSequence(); sequence < c.State.Sequence {
		return reason.StaleRequest.Errorf("request %d is older than request %d, which this host has seen", sequence, c.State.Sequence)
	}
	c.State.Sequence = c.request.GetSequence()
	return c.Save()
}

func (c *call) lock(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	err := local.Poll(ctx, func() (bool, error) {
		unlock, err := c.System.TryLock()
		if err == nil {
			c.unlock = unlock
		} else if errors.Is(err, host.ErrLocked) {
			return false, nil
		}
		return true, err
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return reason.HostBusy.Errorf("another operation has held the host lock for more than %s", lockWait)
	}
	return err
}

// identify reads the host, and fails unless it is the target.
func (c *call) identify(target *casementv1.Identity) error {
	if err := c.load(); err != nil || target == nil {
		return err
	}
	if local.Differs(target.GetSmbiosUuid(), c.Info.SMBIOSUUID) {
		return reason.WrongHost.Errorf("the request is for the machine %s, and this is %s (%s)",
			target.GetSmbiosUuid(), c.Info.SMBIOSUUID, c.Info.Hostname)
	}
	if c.State == nil {
		return nil
	}
	if err := c.CheckNotCloned(); err != nil {
		return err
	}
	if local.Differs(target.GetClusterId(), c.State.ClusterID) {
		return reason.ForeignCluster.Errorf("%s belongs to the cluster %s", c.Info.Hostname, c.State.ClusterID)
	}
	if local.Differs(target.GetHostId(), c.State.HostID) {
		return reason.WrongHost.Errorf("the request is for the host %s, and this is %s (%s)",
			target.GetHostId(), c.State.HostID, c.Info.Hostname)
	}
	return nil
}
