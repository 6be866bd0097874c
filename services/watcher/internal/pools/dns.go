package pools

import (
	"cmp"
	"strings"

	netutils "k8s.io/utils/net"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/plan"
)

const setDNS = "Set the chart's cluster.dns, or the watcher's --cluster-dns"

// takeDNS keeps the stored revision's DNS settings where the cluster does not give them, so that no node is drained for a guess.
func (t *Target) takeDNS(cluster *plan.Cluster) {
	own := plan.OwnDNS(t.Pool.Spec)
	var stored plan.KubeletDNS
	if t.Revision != nil {
		stored = t.Revision.DNS()
	}
	if cluster.DomainAssumed && own.Domain == "" && cmp.Or(stored.Domain, cluster.Domain) != cluster.Domain {
		cluster.Domain = stored.Domain
		t.Notice = cmp.Or(t.Notice, reason.ClusterInputHeld.Findingf(
			"the cluster does not publish its DNS domain, so pods keep %s. Set the chart's cluster.domain, or the watcher's --cluster-domain",
			stored.Domain))
	}
	if cluster.DNSUnknown == "" || len(own.Servers) > 0 {
		return
	}
	cluster.DNS = stored.Servers
	missing := reason.ClusterInputMissing.Findingf("the cluster's DNS address is not known: %s. %s", cluster.DNSUnknown, setDNS)
	switch {
	case len(stored.Servers) == 0:
		t.Fault = missing
	case len(plan.ReachableDNS(stored.Servers)) == 0:
		t.Hold = cmp.Or(t.Hold, missing)
	default:
		t.Notice = cmp.Or(t.Notice, reason.ClusterInputHeld.Findingf("the cluster's DNS address is not known, so pods keep %s: %s. %s",
			strings.Join(stored.Servers, ", "), cluster.DNSUnknown, setDNS))
	}
}

// revisionForDNS is Catalog.revisionFor. A pool with DNS servers of its own keeps its revision whatever the cluster's are.
func (t *Target) revisionForDNS(in Inputs, inputs *plan.Inputs) (*plan.Revision, error) {
	if len(plan.OwnDNS(t.Pool.Spec).Servers) > 0 {
		// Release 0.1 stored such a pool's revision under a key that has the cluster's servers, or else its guess at them.
		for _, servers := range [][]string{nil, in.Cluster.LinuxDNS, in.Cluster.DNS, tenthAddress(in.Cluster.APIServiceIP)} {
			inputs.DNS = servers
			if stored := in.Catalog.stored(*inputs); stored != nil {
				inputs.DNS = nil
				return stored, nil
			}
		}
		inputs.DNS = nil
	}
	return in.Catalog.revisionFor(*inputs)
}

// tenthAddress counts from the first of the Services' range.
func tenthAddress(first string) []string {
	ip := netutils.ParseIPSloppy(first)
	if ip == nil {
		return nil
	}
	tenth := netutils.AddIPOffset(netutils.BigForIP(ip), 9)
	return []string{tenth.String()}
}
