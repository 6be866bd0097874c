package admin

import (
	"strings"

	"github.com/casement-project/casement/internal/plan"
)

func (f *findings) checkDNS(c plan.Cluster) {
	servers := strings.Join(c.DNS, ", ")
	switch {
	case c.DNSUnknown != "":
		f.add("dns", failed, "%s. Set the chart's cluster.dns, or the watcher's --cluster-dns.", c.DNSUnknown)
	case len(plan.ReachableDNS(c.DNS)) == 0:
		f.add("dns", warning, "pods are told to use %s, which answers only if each Windows node runs a DNS server of its own.", servers)
	case len(plan.ReachableDNS(c.LinuxDNS)) < len(c.LinuxDNS):
		f.add("dns", ok, "pods use %s, since only Linux nodes have a local DNS cache", servers)
	default:
		f.add("dns", ok, "pods use %s", servers)
	}
}
