package bench

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/link"
)

// The pools of the hosts that are stuck.
const (
	silentPool  = "silent"
	blockedPool = "blocked"
	hungPool    = "hung"
)

// trouble is the hosts that are stuck.
type trouble struct {
	*rig
	silent  []*link.Link
	blocked []*lab.Host
	webhook *lab.HangingWebhook
}

// makeTrouble returns as soon as the silent hosts are listed. The caller closes the result even after an error.
func (g *rig) makeTrouble(silentHosts, drains int) (*trouble, error) {
	t := &trouble{rig: g}
	progress("isolation: blocking %d drains", drains)
	if err := t.blockDrains(drains); err != nil {
		return t, err
	}
	if err := t.hangWebhook(); err != nil {
		return t, err
	}
	progress("isolation: listing %d silent hosts", silentHosts)
	return t, t.listSilentHosts(silentHosts)
}

// await returns once every host shows that it is stuck.
func (t *trouble) await() error {
	return lab.Wait(t.ctx, func() error {
		err := t.check()
		if err != nil {
			time.Sleep(2 * time.Second) // Listing every host is not cheap.
		}
		return err
	})
}

// blockDrains gives each of some nodes a pod that may not be evicted, and asks for its reboot.
func (t *trouble) blockDrains(count int) (err error) {
	t.blocked, err = t.newPoolWithHosts(blockedPool, count, func(spec *v1alpha1.PoolSpec) {
		spec.Rollout.MaxUnavailable = new(intstr.FromInt(count))
		spec.Drain.Timeout = new(v1alpha1.Duration(patience.String()))
	})
	if err != nil {
		return err
	}
	if err := t.Enroll(t.ctx, blockedPool, t.blocked...); err != nil {
		return err
	}
	if err := t.awaitReady(t.blocked); err != nil {
		return err
	}
	workload := lab.Workload(blockedPool, blockedPool, int32(count))
	workload.Spec.Template.Spec.TopologySpreadConstraints[0].WhenUnsatisfiable = corev1.DoNotSchedule
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: workload.Namespace, Name: workload.Name},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: workload.Spec.Selector, MaxUnavailable: new(intstr.FromInt(0))},
	}
	if err := errors.Join(t.Client.Create(t.ctx, workload), t.Client.Create(t.ctx, budget)); err != nil {
		return err
	}
	if err := lab.Wait(t.ctx, func() error { return t.CheckAvailable(t.ctx, workload) }); err != nil {
		return err
	}
	records, err := t.Records(t.ctx)
	if err != nil {
		return err
	}
	for _, h := range t.blocked {
		err = errors.Join(err, t.Ask(t.ctx, records[h.DNSName], v1alpha1.ActionReboot, "true"))
	}
	return err
}

// hangWebhook makes every write to one Node hang, and gives the watcher a label to write there.
func (t *trouble) hangWebhook() error {
	hosts, err := t.newPoolWithHosts(hungPool, 1, func(*v1alpha1.PoolSpec) {})
	if err != nil {
		return err
	}
	if err := t.Enroll(t.ctx, hungPool, hosts...); err != nil {
		return err
	}
	if err := t.awaitReady(hosts); err != nil {
		return err
	}
	if t.webhook, err = t.HangNodeWrites(t.ctx, hosts[0].Name); err != nil {
		return err
	}
	return t.EditPool(t.ctx, hungPool, func(spec *v1alpha1.PoolSpec) { spec.Labels = map[string]string{"lab.test/hung": "true"} })
}

// listSilentHosts lists addresses of which half drop packets, and half accept a connection and send nothing.
func (t *trouble) listSilentHosts(count int) error {
	if err := t.EditPool(t.ctx, silentPool, func(*v1alpha1.PoolSpec) {}); err != nil {
		return err
	}
	entries := map[string]string{}
	for i := range count {
		address := t.NewAddress()
		port := link.New(link.Config{Address: netip.AddrPortFrom(netip.MustParseAddr(address), lab.SSHPort), Dial: dialMute})
		t.silent = append(t.silent, port)
		if err := port.Set([]link.State{link.Blackhole, link.Up}[i%2]); err != nil {
			return err
		}
		entries[address] = lab.Entry(silentPool)
	}
	return t.EditEntries(t.ctx, entries)
}

// dialMute connects to a server that only reads.
func dialMute(net.Conn) (net.Conn, error) {
	near, far := net.Pipe()
	go func() { _, _ = io.Copy(io.Discard, far) }()
	return near, nil
}

// check returns nil while all of the trouble is there.
func (t *trouble) check() error {
	records, err := t.Records(t.ctx)
	if err != nil {
		return err
	}
	silent, blocked := 0, 0
	for _, record := range records {
		s := &record.Status
		draining := s.Operation != nil && s.Operation.Verb == v1alpha1.VerbDrain
		switch {
		case s.Retry != nil && s.Retry.Reason == reason.Unreachable:
			silent++
		case draining && (s.Reason == reason.DrainBlocked || s.Reason == reason.AwaitingEviction):
			blocked++
		}
	}
	if held := t.webhook.Held(); silent != len(t.silent) || blocked != len(t.blocked) || held == 0 {
		return fmt.Errorf("%d of %d hosts are unreachable, %d of %d drains are blocked, and the webhook has held %d writes",
			silent, len(t.silent), blocked, len(t.blocked), held)
	}
	return nil
}

func (t *trouble) close() {
	for _, port := range t.silent {
		_ = port.Set(link.Refusing)
	}
}
