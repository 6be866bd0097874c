package sim

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/agent/winpath"
)

// The programs that only WMCO installs.
const (
	LogRunner  = "kube-log-runner"
	WMCODaemon = "windows-instance-config-daemon"
)

// DaemonCertificate stands for the one-hour certificate of WMCO's daemon, which starts nothing without it.
const DaemonCertificate = `C:\k\wicd-certs\wicd-client-current.pem`

// asService lets a stand-in be a Windows service by itself, as WMCO runs them. Like the real
// programs, one that is told to be a service fails if anything else started it.
func asService(run standIn) standIn {
	return func(ctx context.Context, p *simhost.Process, version string) error {
		names, _ := p.Host.Services.Names()
		isService := slices.ContainsFunc(names, func(name string) bool {
			status, _ := p.Host.Services.Status(name)
			return status.PID == p.PID
		})
		if !isService && !slices.ContainsFunc(p.Args, isServiceFlag) {
			return run(ctx, p, version)
		}
		return p.Host.Services.Serve(ctx, "", func(ctx context.Context) error { return run(ctx, p, version) })
	}
}

func isServiceFlag(arg string) bool {
	return slices.Contains([]string{"--windows-service", "-windows-service", "--run-service"}, arg)
}

// arguments returns what a stand-in has left to parse.
func arguments(p *simhost.Process) []string {
	return slices.DeleteFunc(slices.Clone(p.Args[1:]), isServiceFlag)
}

func runLogRunner(ctx context.Context, p *simhost.Process, _ string) error {
	args := arguments(p)
	if len(args) < 2 || !strings.HasPrefix(args[0], "-log-file=") {
		return errors.New("usage: kube-log-runner -log-file=PATH PROGRAM [ARGUMENT...]")
	}
	path := strings.TrimPrefix(args[0], "-log-file=")
	if err := (disk{p}).mkdirAll(winpath.Dir(path)); err != nil {
		return err
	}
	log, err := p.Host.Files.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND)
	if err != nil {
		return err
	}
	defer log.Close()
	pid, wait, err := p.Host.Processes.Start(host.Command{Args: args[1:], Output: log})
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = p.Host.Processes.Kill(pid) })()
	return fmt.Errorf("%s exited with code %d", args[1], wait())
}

// runWMCODaemon starts WMCO's services in order, with the network set up before kube-proxy. It repairs no drift.
func (h *Host) runWMCODaemon(ctx context.Context, p *simhost.Process, _ string) error {
	if _, err := p.Host.Files.Stat(DaemonCertificate); err == nil {
		for _, name := range []string{"containerd", "kubelet", "windows_exporter", "hybrid-overlay-node", "csi-proxy", "kube-proxy", "cloud-node-manager"} {
			if err := keepTrying(ctx, p, func() error { return startForWMCO(ctx, p, name) }); err != nil {
				return err
			}
		}
	}
	<-ctx.Done()
	return nil
}

func startForWMCO(ctx context.Context, p *simhost.Process, name string) error {
	services := p.Host.Services
	if _, err := services.Config(name); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var err error
	switch name {
	case "kubelet":
		err = p.Host.Runtime.Ping(ctx, `\\.\pipe\containerd-containerd`)
	case "kube-proxy":
		err = setUpWMCONetwork(p)
	}
	if err != nil {
		return err
	}
	return services.Start(name)
}

const wmcoProxyForm = `apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: kernelspace
featureGates: {WinDSR: true, WinOverlay: true}
clientConnection: {kubeconfig: 'C:\k\kubeconfig'}
hostnameOverride: %s
clusterCIDR: %s
winkernel: {networkName: %s, sourceVip: %s, enableDSR: true}
`

func setUpWMCONetwork(p *simhost.Process) error {
	hns := p.Host.HNS
	network, err := hns.Network(OverlayNetwork)
	if err != nil {
		return err
	}
	vip, err := hns.Endpoint(OverlayNetwork, "VIPEndpoint")
	if err != nil {
		return errors.Join(err, hns.AddHostEndpoint(OverlayNetwork, "VIPEndpoint"))
	}
	overlay, err := p.Host.Services.Config("hybrid-overlay-node")
	if err != nil {
		return err
	}
	node := overlay.Command[slices.Index(overlay.Command, "--node")+1]
	const cniForm = `{"cniVersion": "0.2.0", "name": %q, "type": "win-overlay", "apiVersion": 2,
		"ipam": {"type": "host-local", "subnet": %q}}`
	return errors.Join(
		disk{p}.WriteFile(`C:\k\kube-proxy.conf`, fmt.Appendf(nil, wmcoProxyForm, node, network.Subnet, OverlayNetwork, vip)),
		disk{p}.WriteFile(`C:\k\cni\config\cni.conf`, fmt.Appendf(nil, cniForm, OverlayNetwork, network.Subnet)),
	)
}
