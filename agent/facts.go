package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/casement-project/casement/agent/internal/state"
	"github.com/casement-project/casement/agent/winpath"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

const reachTimeout = 5 * time.Second

// Other installations of these would fight Casement's for ports, pipes and folders.
var (
	rivalServices = []string{"kubelet", "containerd", "docker", "rke2"}
	rivalPrograms = []string{"kubelet.exe", "containerd.exe", "dockerd.exe"}
)

// facts describes the host as look found it.
func (a *agent) facts(ctx context.Context) *casementv1.Facts {
	info := a.info
	facts := &casementv1.Facts{
		Hostname: text(info.Hostname), DnsSuffix: text(info.DNSSuffix), Addresses: info.Addresses, DefaultRouteAddress: info.DefaultRouteAddress,
		SmbiosUuid: info.SMBIOSUUID, BootId: info.BootID, Build: info.Build, Patch: info.Patch, Architecture: info.Architecture,
		Administrator: info.Administrator, RebootPending: info.RebootPending, BootedAt: timestamppb.New(info.BootedAt),
	}
	if s := a.state; s != nil {
		facts.Stored = &casementv1.Identity{HostId: s.HostID, ClusterId: s.ClusterID, SmbiosUuid: s.SMBIOSUUID}
		facts.Sequence, facts.RepairCount, facts.Repairs = s.Sequence, s.RepairCount, s.Repairs
	}
	facts.Migration = a.migration()
	if plan := cmp.Or(a.state.Active(), a.state.Inherited()); plan != nil {
		a.addPlanFacts(facts, plan)
	}
	if err := a.planHealth(ctx); err != nil {
		facts.HealthMessage = text(err.Error())
	} else {
		facts.Healthy = true
	}
	facts.Time = timestamppb.New(a.System.Now())
	return facts
}

func (a *agent) addPlanFacts(facts *casementv1.Facts, plan *casementv1.Plan) {
	facts.Revision, facts.LiveHash, facts.NodeName = plan.GetRevision(), plan.GetLive().GetHash(), plan.GetNodeName()
	own, _ := a.ownCopy()
	resident, _ := a.residentProgram()
	facts.AgentOutdated = !winpath.Equal(own, resident)
	kubelet := plan.GetKubelet()
	if kubelet == nil {
		return
	}
	if _, run, _ := a.observe(kubelet.GetService()); run.PID != 0 && run.Exit == "" {
		facts.KubeletStarted = timestamppb.New(run.Started)
	}
	if certificate := a.clientCertificate(kubelet); certificate != nil {
		facts.ClientCertificateExpires = timestamppb.New(certificate.NotAfter)
	}
}

// probe gathers what preflight asks for. The facts come with every result.
func (c *call) probe(ctx context.Context) (err error) {
	checks := c.request.GetChecks()
	if checks == nil {
		return nil
	}
	results := &casementv1.CheckResults{StaticAddressUnprotected: c.info.StaticAddressUnprotected}
	if results.FreeBytes, err = c.freeBytes(cmp.Or(checks.GetDataRoot(), state.Home)); err != nil {
		results.DataRootError = text(err.Error())
	}
	if err := c.reach(ctx, checks.GetApiServer()); err != nil {
		results.ApiServerError = text(err.Error())
	}
	if naming := checks.GetNaming(); naming != nil {
		var failure error
		if results.NodeName, failure = c.nodeName(ctx, naming); failure != nil {
			results.NodeNameError = text(failure.Error())
		}
	}
	c.prove(checks.GetChallenge(), results)
	c.checks = results
	if !c.info.Administrator {
		return nil
	}
	if results.ForeignServices, err = c.foreignServices(); err != nil {
		return err
	}
	results.ForeignNetworking, err = c.foreignNetworking(checks.GetNetworkMode())
	return err
}

// freeBytes asks the nearest folder that exists, since the data root may not yet.
func (a *agent) freeBytes(root string) (uint64, error) {
	root = winpath.Clean(root)
	if err := winpath.Check(root); err != nil {
		return 0, err
	}
	for path := root; ; path = winpath.Dir(path) {
		info, err := a.Files.Stat(path)
		switch {
		case err == nil && info.IsDir():
			return a.Files.FreeBytes(path)
		case err == nil:
			return 0, fmt.Errorf("%s is a file, not a folder", path)
		case winpath.IsDrive(path):
			return 0, fmt.Errorf("the drive %s cannot be used: %w", path, err)
		}
	}
}

func (a *agent) reach(ctx context.Context, server string) error {
	if server == "" {
		return nil
	}
	address, err := serverAddress(server)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	return a.System.Reach(ctx, address)
}

func (a *agent) foreignServices() ([]string, error) {
	names, err := a.Services.Names()
	if err != nil {
		return nil, fmt.Errorf("listing services: %w", err)
	}
	var foreign []string
	for _, name := range names {
		// Some of Windows' own services are closed even to administrators. Then the name decides.
		config, _ := a.Services.Config(name)
		// The program may be a later word: behind a log runner, or in an unquoted path with a space.
		rival := hasName(rivalServices, name) ||
			slices.ContainsFunc(config.Command, func(word string) bool { return hasName(rivalPrograms, winpath.Base(word)) })
		if rival && !a.owns(config) {
			foreign = append(foreign, text(name))
		}
	}
	return foreign, nil
}
