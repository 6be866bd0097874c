package bench

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/toolchain"
)

// requestBytes is room for logins and plans. The smallest file of a real payload is far larger.
const requestBytes = 128 << 10

// upgrade changes both the kubelet and containerd, so that the same services restart on both sides.
func upgrade(ctx context.Context, o Options, r *Result) error {
	r.compares("unschedulable", "bare restart until a fresh Lease", "s")
	restart, err := lab.Binary(ctx, "casement-lab-restart.exe")
	if err != nil {
		return err
	}
	return inLab(ctx, o, lab.Wine, nil, func(g *rig) error {
		hosts, _, err := g.joinNew(1, 0)
		if err != nil {
			return err
		}
		for i := range o.Repeats {
			progress("upgrade: repeat %d of %d", i+1, o.Repeats)
			outage, err := g.timeUpgrade(hosts[0], i, r)
			if err != nil {
				return err
			}
			bare, err := g.timeRestart(hosts[0], restart)
			if err != nil {
				return err
			}
			r.add(outage.Seconds(), bare.Seconds())
		}
		return nil
	})
}

func (g *rig) timeUpgrade(h *lab.Host, number int, r *Result) (time.Duration, error) {
	type mark struct {
		at   time.Time
		sent int64
	}
	var cordoned mark
	released := make(chan mark, 1)
	stopWatch, err := g.watchNodes(func(node *corev1.Node) {
		now := mark{time.Now(), h.Link().BytesSent()}
		if node.Spec.Unschedulable && cordoned.at.IsZero() {
			cordoned = now
		} else if !cordoned.at.IsZero() && lab.Serving(node) {
			select {
			case released <- now:
			default:
			}
		}
	})
	if err != nil {
		return 0, err
	}
	defer stopWatch()
	take, stop, err := g.watchStaging()
	if err != nil {
		return 0, err
	}
	defer stop()

	build := fmt.Sprint("upgrade-", number)
	before := h.Link().BytesSent()
	if _, err := g.release(lab.Release{Build: build, ContainerdVersion: toolchain.ContainerdVersion + "-" + build}); err != nil {
		return 0, err
	}
	end, err := receive(g.ctx, "the upgrade", released)
	if err != nil {
		return 0, err
	}
	err = lab.Wait(g.ctx, func() error { return g.CheckReady(g.ctx, h) })
	jobs, takeErr := take()
	if err := errors.Join(err, takeErr); err != nil {
		return 0, err
	}
	if record, err := g.Record(g.ctx, h); err != nil || record.Status.Failure != nil {
		return 0, errors.Join(errors.New("the upgrade was rolled back"), err)
	}
	var late int64
	for _, job := range jobs {
		if job.ended.After(cordoned.at) {
			late += job.bytes
		}
	}
	r.limit("payloadBytesWhileUnschedulable", float64(late), 0)
	r.limit("sshBytesWhileUnschedulable", float64(end.sent-cordoned.sent), requestBytes)
	r.Details["stagedMiB"] = float64(cordoned.sent-before) / mebibyte
	return end.at.Sub(cordoned.at), nil
}

// timeRestart goes by the binary's own clock, which is this machine's, so that Wine's time to start it does not count.
func (g *rig) timeRestart(h *lab.Host, binary string) (time.Duration, error) {
	type renewal struct{ stamped, seen time.Time }
	renewals := make(chan renewal, 1024)
	stop, err := watch(g.ctx, g.Cluster.Client.CoordinationV1().RESTClient(), "leases", corev1.NamespaceNodeLease, &coordinationv1.Lease{},
		func(lease *coordinationv1.Lease) { renewals <- renewal{lease.Spec.RenewTime.Time, time.Now()} })
	if err != nil {
		return 0, err
	}
	defer stop()
	out, err := h.Wine.Run(g.ctx, binary)
	var began, stopped int64
	if err == nil {
		_, err = fmt.Sscanf(out[max(0, strings.Index(out, "began")):], "began %d stopped %d", &began, &stopped)
	}
	if err != nil {
		return 0, fmt.Errorf("restarting the services: %w: %s", err, out)
	}
	for {
		next, err := receive(g.ctx, "a fresh Lease", renewals)
		if err != nil {
			return 0, err
		}
		if next.stamped.After(time.Unix(0, stopped)) {
			return next.seen.Sub(time.Unix(0, began)), lab.Wait(g.ctx, func() error { return g.CheckReady(g.ctx, h) })
		}
	}
}
