// Package flannel is the network mode in which Casement runs flanneld with its vxlan backend, the CNI plugins and kube-proxy.
package flannel

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan/network"
	"github.com/casement-project/casement/internal/plan/part"
)

// What flanneld demands on Windows.
const (
	MinVNI = 4096
	Port   = 4789
)

const (
	service     = "flanneld"
	netConfPath = part.ConfigDir + `\flannel-net-conf.json`
	// flanneld insists on writing this file. Nothing reads it.
	subnetFile = network.CNIStateDir + `\flannel-subnet.env`
)

const netConf = `{"Network": %q, "Backend": {"Type": "vxlan", "VNI": %d, "Port": %d}}
`

// The policies reach HNS as they are written here. The range starts after the source VIP.
// kube-proxy uses direct server return, which without loopbackDSR drops a pod's traffic to itself through a Service.
const cniConfig = `{
  "cniVersion": "1.0.0",
  "name": %[1]q,
  "type": "win-overlay",
  "apiVersion": 2,
  "loopbackDSR": true,
  "capabilities": {"dns": true},
  "ipam": {"type": "host-local", "dataDir": %[2]q, "ranges": [[{"subnet": "${POD_SUBNET}", "rangeStart": "${POD_RANGE_START}"}]]},
  "policies": [
    %[3]s
  ]
}
`

const (
	natPolicy   = `{"name": "EndpointPolicy", "value": {"Type": "OutBoundNAT", "Settings": {"Exceptions": [%s]}}}`
	routePolicy = `{"name": "EndpointPolicy", "value": {"Type": "SDNRoute", "Settings": {"DestinationPrefix": %q, "NeedEncap": true}}}`
)

// Mode implements network.Mode.
type Mode struct{}

// Plan runs both binaries with the kubelet's identity.
func (Mode) Plan(in network.Inputs, payload network.Payload) (network.Setup, error) {
	settings := in.Settings
	if settings.PodCIDR == "" || len(settings.ServiceCIDRs) == 0 {
		return network.Setup{}, errors.New("spec.network.mode flannel needs a cluster that runs Flannel")
	}
	hnsNetwork := fmt.Sprintf("flannel.%d", settings.VNI)
	plugins, pluginsErr := payload.CNIPlugins("host-local.exe", "win-overlay.exe")
	flanneld, flanneldErr := payload.Flanneld()
	proxy, proxyConfig, proxyErr := network.KubeProxy(in, payload, hnsNetwork)
	if err := errors.Join(pluginsErr, flanneldErr, proxyErr); err != nil {
		return network.Setup{}, err
	}
	cni := fmt.Sprintf(cniConfig, hnsNetwork, network.CNIStateDir+`\networks`, policies(settings))
	return network.Setup{
		CNIBinDir:     plugins.Folder,
		CNIConfDir:    network.CNIConfDir,
		Folders:       []part.Folder{{Path: network.CNIStateDir, Restricted: true, Purge: true}},
		Files:         []part.File{{Path: netConfPath, Content: fmt.Sprintf(netConf, settings.PodCIDR, settings.VNI, Port)}},
		Services:      []part.Service{flanneldService(in, flanneld), proxy},
		FirewallRules: []part.FirewallRule{{Name: "Casement flannel VXLAN", Port: Port, Protocol: "UDP"}},
		Overlay: &part.Overlay{
			Mode:      string(v1alpha1.NetworkFlannel),
			Service:   service,
			Network:   hnsNetwork,
			Networks:  []string{hnsNetwork},
			Templates: []part.File{proxyConfig, {Path: network.CNIConfDir + `\10-flannel.conf`, Content: cni}},
		},
	}, nil
}

func flanneldService(in network.Inputs, binary network.Binary) part.Service {
	return part.Service{
		Name:    service,
		Program: binary.Folder + `\flanneld.exe`,
		Args: []string{
			"--kube-subnet-mgr",
			"--kubeconfig-file=" + part.KubeconfigPath,
			"--iface=" + part.NodeIP,
			"--net-config-path=" + netConfPath,
			"--subnet-file=" + subnetFile,
			"--ip-masq",
			"--iptables-forward-rules=false",
		},
		Env:         append([]string{"NODE_NAME=" + part.NodeName}, in.ProxyEnv...),
		Need:        part.NeedCertificate,
		ConfigFiles: []string{netConfPath},
		LogPath:     part.LogPath(service),
	}
}

// policies keeps traffic inside the cluster from being masqueraded, and sends that for Services through the load balancers.
func policies(settings network.Settings) string {
	exceptions := []string{strconv.Quote(settings.PodCIDR)}
	var routes []string
	for _, cidr := range settings.ServiceCIDRs {
		exceptions = append(exceptions, strconv.Quote(cidr))
		routes = append(routes, fmt.Sprintf(routePolicy, cidr))
	}
	nat := fmt.Sprintf(natPolicy, strings.Join(exceptions, ", "))
	return strings.Join(append([]string{nat}, routes...), ",\n    ")
}
