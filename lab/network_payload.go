package lab

import (
	"context"
	"errors"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/lab/downloads"
	"github.com/casement-project/casement/lab/sim"
)

// The versions that the lab builds for Wine, and gives its stand-ins.
const (
	flannelVersion    = "v0.28.11"
	cniPluginsVersion = "v1.10.0"
)

// publishNetwork adds the binaries that Casement runs for the lab's network, packed as their makers release them.
func (l *Lab) publishNetwork(ctx context.Context, payload *v1alpha1.Payload) (err error) {
	build := func(binary, version string) []byte {
		file, buildErr := l.executable(ctx, sim.Executable{Program: binary, Version: version})
		err = errors.Join(err, buildErr)
		return file
	}
	publish := func(name, version string, data []byte) *v1alpha1.Download {
		url, digest, publishErr := l.Downloads.Publish(name, data)
		err = errors.Join(err, publishErr)
		return &v1alpha1.Download{Version: version, URL: url, SHA256: digest}
	}
	if l.options.Network == External {
		return nil
	}
	version := payload.Kubelet.Version
	payload.KubeProxy = publish("kube-proxy.exe", version, build(sim.KubeProxy, version))
	if l.options.Network != Flannel {
		return err
	}
	payload.Flanneld = publish("flanneld.exe", flannelVersion, build("flanneld", flannelVersion))
	archive, archiveErr := downloads.TarGz(map[string][]byte{
		"./host-local.exe":  build("host-local", cniPluginsVersion),
		"./win-overlay.exe": build("win-overlay", cniPluginsVersion),
	})
	payload.CNIPlugins = publish("cni-plugins.tgz", cniPluginsVersion, archive)
	return errors.Join(err, archiveErr)
}
