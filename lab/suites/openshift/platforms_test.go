package openshift

import (
	"context"
	"strings"
	"testing"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/lab/labtest"
)

func TestAMachineJoinsUnderItsPlatformsNameAndUser(t *testing.T) {
	for _, c := range []struct{ platform, node, user string }{
		{plan.PlatformAzure, "MACHINE", "capi"},
		{plan.PlatformGCP, "MACHINE.c.lab.test", "Administrator"},
		{plan.PlatformVSphere, "MACHINE.lab.test", "Administrator"},
		{plan.PlatformNutanix, "MACHINE", "Administrator"},
		{plan.PlatformAWS, "ip-ADDRESS.ec2.lab.test", "Administrator"},
	} {
		t.Run(c.platform, func(t *testing.T) {
			e := labtest.Exclusive(t)
			if was := e.Cloud.Platform(); was != c.platform {
				before := e.WaitPool("a revision", func(p *v1alpha1.WindowsPool) bool { return p.Status.Revision != "" }).Status.Revision
				afterwards(e, func(ctx context.Context) error { return moveBack(ctx, e, was, before) })
				e.Must(e.Cloud.SetPlatform(e.Ctx, c.platform))
				e.WaitPool("the platform's revision", func(p *v1alpha1.WindowsPool) bool { return p.Status.Revision != before })
			}
			machines, hosts := newMachineSet(e, 1, "").ready(1)
			fill := strings.NewReplacer("MACHINE", machines[0].Name, "ADDRESS", strings.ReplaceAll(hosts[0].Address, ".", "-"))
			record := e.WindowsHost(hosts[0])
			if record.Status.NodeName != fill.Replace(c.node) || record.Spec.User != c.user {
				t.Errorf("joined as node %s with user %s", record.Status.NodeName, record.Spec.User)
			}
			if got := hosts[0].Sim.Settings().Hostname; !strings.EqualFold(got, machines[0].Name) {
				t.Errorf("the host name is %s", got)
			}
			e.Eventually("the serving certificate", func() error {
				_, err := hosts[0].AskKubelet(e.Ctx, "/healthz")
				return err
			})
		})
	}
}

// moveBack returns once the watcher has seen the platform, so that the next test starts on it.
func moveBack(ctx context.Context, e *labtest.Env, platform, revision string) error {
	e.Ctx = ctx
	err := e.Cloud.SetPlatform(ctx, platform)
	e.WaitPool("the first revision", func(p *v1alpha1.WindowsPool) bool { return p.Status.Revision == revision })
	return err
}
