package verbs

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/casement-project/casement/agent/internal/local"
	"github.com/casement-project/casement/agent/winpath"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// facts describes the host as Load found it.
func (c *call) facts(ctx context.Context) *casementv1.Facts {
	info := c.Info
	facts := &casementv1.Facts{
		Hostname: local.Text(info.Hostname), DnsSuffix: local.Text(info.DNSSuffix),
		Addresses: info.Addresses, DefaultRouteAddress: info.DefaultRouteAddress,
		SmbiosUuid: info.SMBIOSUUID, BootId: info.BootID, Build: info.Build, Patch: info.Patch, Architecture: info.Architecture,
		Administrator: info.Administrator, RebootPending: info.RebootPending, BootedAt: timestamppb.New(info.BootedAt),
	}
	if s := c.State; s != nil {
		facts.Stored = &casementv1.Identity{HostId: s.HostID, ClusterId: s.ClusterID, SmbiosUuid: s.SMBIOSUUID}
		facts.Sequence, facts.RepairCount, facts.Repairs = s.Sequence, s.RepairCount, s.Repairs
	}
	facts.Migration = c.migration.Phase()
	if plan := cmp.Or(c.State.Active(), c.State.Inherited()); plan != nil {
		c.addPlanFacts(facts, plan)
	}
	if err := c.reconciler.Health(ctx); err != nil {
		facts.HealthMessage = local.Text(err.Error())
	} else {
		facts.Healthy = true
	}
	facts.Time = timestamppb.New(c.System.Now())
	return facts
}

func (c *call) addPlanFacts(facts *casementv1.Facts, plan *casementv1.Plan) {
	facts.Revision, facts.LiveHash, facts.NodeName = plan.GetRevision(), plan.GetLive().GetHash(), plan.GetNodeName()
	own, _ := c.applier.OwnCopy()
	resident, _ := c.applier.ResidentBinary()
	facts.AgentOutdated = !winpath.Equal(own, resident)
	kubelet := plan.GetKubelet()
	if kubelet == nil {
		return
	}
	if _, run, _ := c.supervisor.Observe(kubelet.GetService()); run.PID != 0 && run.Exit == "" {
		facts.KubeletStarted = timestamppb.New(run.Started)
	}
	if certificate := c.applier.ClientCertificate(kubelet); certificate != nil {
		facts.ClientCertificateExpires = timestamppb.New(certificate.NotAfter)
	}
}
