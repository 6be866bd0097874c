package podnetwork

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// The objects of Calico's operator.
var (
	CalicoInstallation = Object{APIVersion: "operator.tigera.io/v1", Kind: "Installation", Name: "default"}
	CalicoEndpoint     = Object{APIVersion: "v1", Kind: "ConfigMap", Namespace: "tigera-operator", Name: "kubernetes-services-endpoint"}
)

// The keys of CalicoEndpoint.
const (
	EndpointHostKey = "KUBERNETES_SERVICE_HOST"
	EndpointPortKey = "KUBERNETES_SERVICE_PORT"
)

const (
	restartsCalico = "The operator restarts Calico on each Linux node in turn."
	movesToVXLAN   = "Connections between pods on different nodes may drop while each node moves to VXLAN. " +
		"UDP port 4789 must be open between all nodes first."
	endsBGP = "Every BGP session ends: routers that learn pods' or Services' routes from Calico lose them for good."
)

// Calico is Calico where it is the cluster's network plugin.
type Calico struct {
	// Installation is nil if Calico was installed without its operator.
	Installation *Installation
	// HasEndpoint is true if CalicoEndpoint has both keys.
	HasEndpoint bool
	// IPPools leaves out the disabled ones.
	IPPools []IPPool
	// IPAM is where strict affinity is set. It may not exist yet.
	IPAM           Object
	StrictAffinity bool
}

// Installation is the part of an Installation's spec that matters to Windows.
type Installation struct {
	CNI struct {
		Type string `json:"type"`
		IPAM struct {
			Type string `json:"type"`
		} `json:"ipam"`
	} `json:"cni"`
	ServiceCIDRs  []string `json:"serviceCIDRs"`
	CalicoNetwork struct {
		BGP              string `json:"bgp"`
		WindowsDataplane string `json:"windowsDataplane"`
		// IPPools are kept whole, since a patch replaces the list.
		IPPools []map[string]json.RawMessage `json:"ipPools"`
	} `json:"calicoNetwork"`
}

// IPPool is one of Calico's own.
type IPPool struct {
	Object    Object
	CIDR      string
	IPIPMode  string
	VXLANMode string
}

func (p IPPool) usesIPIP() bool  { return cmp.Or(p.IPIPMode, "Never") != "Never" }
func (p IPPool) usesVXLAN() bool { return cmp.Or(p.VXLANMode, "Never") != "Never" }

// calicoSettings demands VXLAN when managed, which means mode calico. Otherwise a network with no encapsulation passes too.
func (s *State) calicoSettings(pool string, managed bool) Findings {
	var f Findings
	c := s.Calico
	if c == nil {
		f.add(checkCalico, Manual, "Calico is not the cluster's network plugin")
		return f
	}
	windows := s.find(pool, CalicoNode)
	if c.Installation == nil && windows == nil {
		f.add(checkCalico, Manual, "Calico was installed without its operator, which is what runs it on Windows: migrate to the operator")
	}
	if !c.StrictAffinity {
		fix := Fix{Object: c.IPAM, Description: "set strictAffinity to true", Patch: patch(true, "spec", "strictAffinity"), Create: true}
		f.addFix(checkCalico, fix, "%s needs strictAffinity, or Linux nodes may borrow Windows nodes' addresses", c.IPAM)
	}
	vxlan := managed || slices.ContainsFunc(c.IPPools, func(p IPPool) bool { return IsIPv4(p.CIDR) && (p.usesIPIP() || p.usesVXLAN()) })
	if c.Installation != nil {
		s.checkCalicoEndpoint(&f)
		s.checkInstallation(&f)
	}
	if vxlan {
		c.checkVXLAN(&f)
	}
	c.checkBackend(&f, windows, vxlan)
	if len(f) == 0 {
		f.add(checkCalico, OK, "its settings suit Windows")
	}
	return f
}

func (s *State) checkCalicoEndpoint(f *Findings) {
	if s.Calico.HasEndpoint {
		return
	}
	server, err := url.Parse(s.APIServer)
	if err != nil || server.Hostname() == "" {
		f.add(checkCalico, Manual, "%s is missing, and the API server's address is not known: give --api-server", CalicoEndpoint)
		return
	}
	host, port := server.Hostname(), cmp.Or(server.Port(), "443")
	f.addFix(checkCalico, Fix{
		Object:      CalicoEndpoint,
		Description: fmt.Sprintf("have Calico, on Linux too, reach the API server at %s, port %s", host, port),
		Interrupts:  restartsCalico,
		Patch:       patch(map[string]string{EndpointHostKey: host, EndpointPortKey: port}, "data"),
		Create:      true,
	}, "%s must give the API server's address", CalicoEndpoint)
}

func (s *State) checkInstallation(f *Findings) {
	in := s.Calico.Installation
	if ipam := cmp.Or(in.CNI.IPAM.Type, "Calico"); ipam != "Calico" {
		f.add(checkCalico, Manual, "%s has cni.ipam.type %s, and Calico's VXLAN needs Calico's own IPAM", CalicoInstallation, ipam)
	}
	switch {
	case len(in.ServiceCIDRs) > 0:
	case len(s.ServiceCIDRs) == 0:
		f.add(checkCalico, Manual, "%s needs serviceCIDRs, and %s", CalicoInstallation, noServiceCIDR)
	default:
		f.addFix(checkCalico, Fix{
			Object:      CalicoInstallation,
			Description: "set serviceCIDRs to " + strings.Join(s.ServiceCIDRs, ", "),
			Patch:       patch(s.ServiceCIDRs, "spec", "serviceCIDRs"),
		}, "%s needs serviceCIDRs", CalicoInstallation)
	}
	if in.CalicoNetwork.WindowsDataplane != "HNS" {
		f.addFix(checkCalico, Fix{
			Object:      CalicoInstallation,
			Description: "set calicoNetwork.windowsDataplane to HNS",
			Patch:       patch("HNS", "spec", "calicoNetwork", "windowsDataplane"),
		}, "%s needs windowsDataplane: HNS", CalicoInstallation)
	}
}

func (c *Calico) checkVXLAN(f *Findings) {
	if c.Installation != nil {
		c.checkInstallationForVXLAN(f)
	}
	// The operator changes a pool only if it made it, and only while Calico's API server runs.
	for _, pool := range c.IPPools {
		if !IsIPv4(pool.CIDR) || pool.VXLANMode == "Always" && !pool.usesIPIP() {
			continue
		}
		fix := Fix{
			Object:      pool.Object,
			Description: "set vxlanMode to Always and ipipMode to Never",
			Interrupts:  movesToVXLAN,
			Patch:       patch(map[string]string{"vxlanMode": "Always", "ipipMode": "Never"}, "spec"),
		}
		if pool.usesIPIP() {
			f.addFix(checkCalico, fix, "%s uses IP-in-IP, which Windows lacks", pool.Object)
		} else {
			f.addFix(checkCalico, fix, "%s needs vxlanMode: Always", pool.Object)
		}
	}
}

func (c *Calico) checkInstallationForVXLAN(f *Findings) {
	network := c.Installation.CalicoNetwork
	if pools, wrong := withVXLAN(network.IPPools); wrong != "" {
		f.addFix(checkCalico, Fix{
			Object:      CalicoInstallation,
			Description: "set the encapsulation of each IPv4 pool to VXLAN",
			Interrupts:  movesToVXLAN,
			Patch:       patch(pools, "spec", "calicoNetwork", "ipPools"),
		}, "%s needs encapsulation: VXLAN, not %s", CalicoInstallation, wrong)
	}
	if network.BGP == "Disabled" {
		return
	}
	if i := slices.IndexFunc(c.IPPools, func(p IPPool) bool { return !IsIPv4(p.CIDR) && !p.usesVXLAN() }); i >= 0 {
		f.add(checkCalico, Manual, "%s needs bgp: Disabled, but %s has its routes from BGP", CalicoInstallation, c.IPPools[i].Object)
		return
	}
	f.addFix(checkCalico, Fix{
		Object:      CalicoInstallation,
		Description: "set calicoNetwork.bgp to Disabled",
		Interrupts:  endsBGP,
		Patch:       patch("Disabled", "spec", "calicoNetwork", "bgp"),
	}, "%s needs bgp: Disabled, or Windows nodes get no routes", CalicoInstallation)
}

// withVXLAN returns the pools as they should be, and an encapsulation that had to change, if any.
func withVXLAN(pools []map[string]json.RawMessage) (changed []map[string]json.RawMessage, wrong string) {
	text := func(raw json.RawMessage) string { return strings.Trim(string(raw), `"`) }
	for _, pool := range pools {
		if encapsulation := cmp.Or(text(pool["encapsulation"]), "IPIP"); IsIPv4(text(pool["cidr"])) && encapsulation != "VXLAN" {
			wrong = encapsulation
			pool = maps.Clone(pool)
			pool["encapsulation"] = json.RawMessage(`"VXLAN"`)
		}
		changed = append(changed, pool)
	}
	return changed, wrong
}

// checkBackend looks at what Windows nodes are really told, which follows the Installation only once the operator has acted.
func (c *Calico) checkBackend(f *Findings, windows *DaemonSet, vxlan bool) {
	switch {
	case windows == nil || windows.CalicoBackend != "windows-bgp":
	case !vxlan:
		f.add(checkCalico, Warning, "with BGP, each host needs the Routing and Remote Access service, which Casement does not install")
	case c.Installation == nil:
		f.add(checkCalico, Manual, "DaemonSet %s needs CALICO_NETWORKING_BACKEND=vxlan, or Windows nodes get no routes", windows.Name)
	case c.Installation.CalicoNetwork.BGP == "Disabled":
		f.add(checkCalico, Pending, "Calico's operator has not yet moved DaemonSet %s from BGP to VXLAN", windows.Name)
	}
}

func (s *State) checkCalicoDaemonSet(f *Findings, pool string) {
	if set := s.find(pool, CalicoNode); set != nil {
		f.addDaemonSet(checkCNI, set)
	} else if len(f.AtLeast(Pending)) == 0 {
		f.add(checkCNI, Pending, "Calico's operator has not yet made DaemonSet calico-node-windows; see `kubectl get tigerastatus`")
	}
}
