package admin

import (
	"encoding/json"
	"maps"
	"regexp"
	"testing"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/operate"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

func TestOneCommandFindsAStuckHostAndOneMoreMendsIt(t *testing.T) {
	r := newRig(labtest.Shared(t))
	h := r.Join(1)[0]
	r.Must(h.Fault(r.Ctx, "new-host-key", true))
	r.casement("retry", h.Name).succeeds(h.DNSName + " will be tried again")
	offered := r.WaitReason(h, reason.HostKeyChanged).Status.OfferedHostKey

	advice := "`casement trust " + h.DNSName + "`"
	r.casement("hosts").succeeds("^" + h.DNSName + " +" + h.Name + " +" + r.Pool + " +Ready +HostKeyChanged ")
	r.casement("hosts", "--pool", r.Pool).succeeds(h.DNSName+" is stuck", "Why: .*"+regexp.QuoteMeta(offered), "Next: .*"+advice)
	r.casement("hosts", "--stuck", "-o", "name").succeeds("^" + h.DNSName + "$")
	r.casement("describe", h.Name).succeeds("^Reason: +HostKeyChanged", "^Next: .*"+advice, "^Join, .* took ", `^  Stage +\.*#+\.* +[0-9.]+[sm]`, "retry asked for by lab-admin")

	r.casement("trust", h.Name).fails("--yes")
	r.answering("n\n", "trust", h.Name).fails("Offered: +"+regexp.QuoteMeta(offered), "nothing was done")
	r.casement("trust", h.Name, "SHA256:another").fails("offers the host key")
	if r.WindowsHost(h).Status.OfferedHostKey != offered {
		t.Fatal("the key was trusted without a yes")
	}
	r.answering("y\n", "trust", h.DNSName).succeeds("is trusted")
	r.WaitReason(h, "")
	r.recorded(h.DNSName, "trust "+offered+" asked for by lab-admin as "+adminAccount)
	r.casement("events", h.Name, "-o", "json").succeeds(`"name":"trust".*"caller":"lab-admin as `)
	r.casement("logs", h.Name, "kubelet").succeeds(`\S`)
}

func TestListsAreForProgramsToo(t *testing.T) {
	r := newRig(labtest.Shared(t))
	var list v1alpha1.WindowsHostList
	r.Must(json.Unmarshal([]byte(r.casement("hosts", "--pool", r.Pool, "-o", "json").succeeds(`"items": \[\]`)), &list))
	h := r.Join(1)[0]
	r.Must(json.Unmarshal([]byte(r.casement("hosts", "--pool", r.Pool, "-o", "json").succeeds()), &list))
	if len(list.Items) != 1 || list.Items[0].Kind != "WindowsHost" || list.Items[0].Spec.Address != h.DNSName || list.Items[0].Status.NodeName != h.Name {
		t.Errorf("got %+v", list)
	}
	r.casement("hosts", h.Name, "-o", "yaml").succeeds("^kind: WindowsHost$", "^  phase: Ready$")
	r.casement("hosts", "-l", "casement.dev/source=configmap", "-o", "wide").succeeds("^" + h.DNSName + " .* " + h.Address + " ")
	r.casement("pools", r.Pool, "--no-headers").succeeds(`\A` + r.Pool + " +1 ")
	r.casement("hosts", "--pool", "misspelt").fails(`there is no pool "misspelt"`)
	r.casement("__complete", "describe", "").succeeds("^" + h.DNSName + "$")

	viewer := r.as(operate.Viewer)
	r.casement(viewer, "describe", h.Name).succeeds("^Join, ")
	r.casement(viewer, "reboot", h.Name, "--yes").fails("cannot patch")
	r.casement(viewer, "logs", h.Name, "kubelet").fails("does not have the role casement-admin")
	r.casement(r.as(operate.Admin), "retry", h.Name).succeeds()

	direct := []string{"--kubeconfig=/nonexistent", "--server", r.Replicas(lab.Watcher)[1].AdminAddress, "--certificate-authority", r.file(r.ca)}
	r.casement(append(direct, "--token", r.token(operate.Viewer), "hosts")...).succeeds(h.DNSName)
	r.casement(append(direct, "--token", "made-up", "hosts")...).fails("the token is not valid")
}

func TestRebootReconfigureAndMaintenance(t *testing.T) {
	r := newRig(labtest.Shared(t))
	h := r.Join(1)[0]
	await, before := r.start("watch", h.Name), r.WindowsHost(h).Status.Facts
	await(h.DNSName + " Ready\n")

	r.casement("reboot", h.Name, "nowhere.lab.test", "--yes").fails("nowhere.lab.test")
	r.casement("reboot", h.Name, "--dry-run").succeeds(`\(dry run\)`)
	r.casement("reboot", h.Name).fails("This drains and reboots " + h.DNSName)
	if record := r.WindowsHost(h); record.Annotations[string(v1alpha1.ActionReboot)] != "" || record.Status.Facts.BootID != before.BootID {
		t.Fatal("a reboot was asked for without a yes")
	}
	r.casement("reboot", h.Name, "--yes").succeeds()
	await(`(?s)Rebooting.* Ready\n`)
	rebooted := r.WindowsHost(h).Status.Facts
	if rebooted.BootID == before.BootID {
		t.Error("the host did not reboot")
	}

	r.casement("maintenance", "begin", h.Name, "--for", "1h", "-y").succeeds()
	await(h.DNSName + ` Maintenance \(InMaintenance\)`)
	r.casement("reconfigure", h.Name, "-y").fails("is in maintenance")
	r.casement("maintenance", "end", h.Name).succeeds()
	await(`(?s)InMaintenance.* Ready\n`)

	r.casement("reconfigure", h.Name, "-y").succeeds()
	await(`(?s)Upgrading.* Ready\n`)
	if r.WindowsHost(h).Status.Facts.KubeletStarted.Equal(rebooted.KubeletStarted) {
		t.Error("the kubelet was not restarted")
	}
}

func TestAHeldRemovalIsConfirmedAndADeadHostAbandoned(t *testing.T) {
	r := newRig(labtest.Shared(t))
	r.SetPool(func(p *v1alpha1.PoolSpec) {
		p.Removal = v1alpha1.Removal{MaxHosts: new(int32(0)), MaxPercent: new(int32(0))}
	})
	hosts := r.Join(3)
	dead, healthy, stays := hosts[0], hosts[1], hosts[2]
	r.casement("confirm-removal", "--pool", r.Pool, "-y").fails("is not being removed")
	r.Must(dead.Fault(r.Ctx, "port-closed", true))
	r.Unlist(dead, healthy)
	r.WaitReason(dead, reason.AwaitingConfirmation)
	r.WaitReason(healthy, reason.AwaitingConfirmation)

	r.answering("yes\n", "confirm-removal", "--pool", r.Pool).succeeds(dead.DNSName, healthy.DNSName)
	r.WaitGone(healthy)
	r.casement("abandon", dead.Name, "-y").succeeds()
	r.WaitGone(dead)
	r.WaitReady(stays)
	r.start("events", dead.DNSName, "--follow")("(?s)abandon asked for by lab-admin.*Removed")
	r.casement("events", "never.lab.test").fails("no host has")
}

func TestCheckJudgesAMachineWithoutJoiningIt(t *testing.T) {
	r := newRig(labtest.Shared(t))
	good, old := r.NewHost(lab.HostOptions{}), r.NewHost(lab.HostOptions{Build: 14393})
	before := r.Files(good)
	r.casement("check", good.DNSName, "--pool", r.Pool).succeeds("passes preflight", "^Node: +"+good.Name, "^Host key: +SHA256:")
	if _, err := r.Record(r.Ctx, good); err == nil || !maps.Equal(before, r.Files(good)) {
		t.Errorf("the check left a record or files: %v, %v", err, r.Files(good))
	}
	r.casement("check", old.Address, "-o", "json").fails(`"reason": "PreflightFailed"`, "build 14393")
	r.Must(good.Fault(r.Ctx, "refuse-key", true))
	r.casement("check", good.DNSName).fails("cannot join", "KeyRefused: .*administrators_authorized_keys")
}
