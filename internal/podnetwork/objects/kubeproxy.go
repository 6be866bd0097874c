package objects

import (
	"context"
	"net"
	"net/url"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/internal/podnetwork"
)

// kubeProxyConfig is kubeadm's ConfigMap, which SIG Windows' DaemonSet mounts too.
const kubeProxyConfig = "kube-proxy"

// readKubeProxyServers fills in LoopbackServer.
func readKubeProxyServers(ctx context.Context, c client.Reader, sets []appsv1.DaemonSet, windows []podnetwork.DaemonSet) error {
	isConfig := func(v corev1.Volume) bool { return v.ConfigMap != nil && v.ConfigMap.Name == kubeProxyConfig }
	for _, set := range sets {
		i := slices.IndexFunc(windows, func(found podnetwork.DaemonSet) bool {
			return found.Program == podnetwork.KubeProxy && found.Name == set.Namespace+"/"+set.Name
		})
		if i < 0 || !slices.ContainsFunc(set.Spec.Template.Spec.Volumes, isConfig) {
			continue
		}
		data, err := configMapData(ctx, c, set.Namespace, kubeProxyConfig)
		if err != nil {
			return err
		}
		windows[i].LoopbackServer = loopbackServer(data["kubeconfig.conf"])
	}
	return nil
}

// loopbackServer returns a kubeconfig's server as HOST:PORT, if that is on loopback.
func loopbackServer(kubeconfig string) string {
	config, err := clientcmd.Load([]byte(kubeconfig))
	if err != nil || len(config.Clusters) != 1 {
		return ""
	}
	for _, cluster := range config.Clusters {
		if u, err := url.Parse(cluster.Server); err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()) {
			return u.Host
		}
	}
	return ""
}
