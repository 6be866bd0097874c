package lab

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/lab/downloads"
	"github.com/casement-project/casement/lab/sim"
	"github.com/casement-project/casement/lab/toolchain"
)

// Release describes a payload. The zero value is the one that pools start with.
type Release struct {
	// Versions default to the API server's and to toolchain.ContainerdVersion.
	// Under Wine they only label the real binaries.
	KubeletVersion, ContainerdVersion string
	// Build changes kubelet.exe's content and nothing else.
	Build string
	// KubeletCrashes makes the kubelet exit with an error as it starts.
	KubeletCrashes bool
	// Ballast is appended to kubelet.exe, to give a stand-in a real size, and ContainerdBallast to containerd.exe.
	Ballast, ContainerdBallast []byte
}

// Publish puts a release on the lab's download server. The exporter runs only on simulated hosts.
func (l *Lab) Publish(ctx context.Context, release Release) (payload v1alpha1.Payload, err error) {
	server, err := l.Cluster.Client.Discovery().ServerVersion()
	if err != nil {
		return payload, err
	}
	kubelet := sim.Executable{Program: sim.Kubelet, Version: cmp.Or(release.KubeletVersion, server.GitVersion), Build: release.Build, Crashes: release.KubeletCrashes}
	containerd := sim.Executable{Program: sim.Containerd, Version: cmp.Or(release.ContainerdVersion, toolchain.ContainerdVersion)}
	exporter := sim.Executable{Program: sim.Exporter, Version: "0.31.3"}

	if l.options.Flavor == OpenShift {
		return l.publishWMCO(release, kubelet, containerd, exporter)
	}
	kubeletFile, kubeletErr := l.executable(ctx, kubelet)
	containerdFile, containerdErr := l.executable(ctx, containerd)
	archive, archiveErr := downloads.TarGz(map[string][]byte{
		"bin/containerd.exe":                slices.Concat(containerdFile, release.ContainerdBallast),
		"bin/containerd-shim-runhcs-v1.exe": sim.Executable{Program: "shim", Version: containerd.Version}.Bytes(),
	})
	err = errors.Join(kubeletErr, containerdErr, archiveErr)
	publish := func(name, version string, data []byte) *v1alpha1.Download {
		url, digest, publishErr := l.Downloads.Publish(name, data)
		err = errors.Join(err, publishErr)
		return &v1alpha1.Download{Version: version, URL: url, SHA256: digest}
	}
	payload.Kubelet = publish("kubelet.exe", kubelet.Version, slices.Concat(kubeletFile, release.Ballast))
	payload.Containerd = publish("containerd.tar.gz", containerd.Version, archive)
	payload.Exporter = publish("windows_exporter.exe", exporter.Version, exporter.Bytes())
	if err == nil {
		err = l.publishNetwork(ctx, &payload)
	}
	return payload, err
}

// executable returns a binary for this lab's hosts. Windows ignores what
// follows a real one, so there the description only makes it a new file.
func (l *Lab) executable(ctx context.Context, e sim.Executable) ([]byte, error) {
	if l.options.Kind == Sim {
		return e.Bytes(), nil
	}
	var path string
	var err error
	switch {
	case e.Program == sim.Agent:
		path, err = Binary(ctx, agentBinary)
	case e.Crashes:
		path, err = Binary(ctx, sshdBinary) // it exits unless it is a service
	default:
		path, err = toolchain.Path(ctx, e.Program+".exe")
	}
	if err != nil {
		return nil, err
	}
	binary, err := os.ReadFile(path)
	if e.Program == sim.Agent && e.Build == "" {
		return binary, err
	}
	return append(binary, e.Bytes()...), err
}

// ReplaceAgent writes another build of the agent to AgentPath, as upgrading
// Casement does. Restart the configurators afterwards.
func (l *Lab) ReplaceAgent(ctx context.Context, build string) error {
	agent, err := l.executable(ctx, sim.Executable{Program: sim.Agent, Build: build})
	if err != nil {
		return err
	}
	if err := os.WriteFile(l.AgentPath+".new", agent, 0o755); err != nil {
		return err
	}
	return os.Rename(l.AgentPath+".new", l.AgentPath)
}

func (l *Lab) providePayload(ctx context.Context) (err error) {
	l.AgentPath = l.path("bin", agentBinary)
	l.Payload, err = l.Publish(ctx, Release{})
	return errors.Join(err, l.ReplaceAgent(ctx, ""))
}
