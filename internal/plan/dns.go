package plan

import (
	"encoding/json"
	"slices"

	netutils "k8s.io/utils/net"

	"github.com/casement-project/casement/api/v1alpha1"
)

// KubeletDNS is the part of a kubelet's configuration that says how pods resolve names.
type KubeletDNS struct {
	Servers []string `json:"clusterDNS"`
	Domain  string   `json:"clusterDomain"`
}

// ReachableDNS leaves out the addresses that each Linux node answers for itself, as NodeLocal DNSCache's. Windows has no such cache.
func ReachableDNS(servers []string) []string {
	return slices.DeleteFunc(slices.Clone(servers), func(server string) bool {
		ip := netutils.ParseIPSloppy(server)
		return ip.IsLinkLocalUnicast() || ip.IsLoopback()
	})
}

// OwnDNS returns what a pool sets in place of the cluster's settings.
func OwnDNS(spec v1alpha1.PoolSpec) KubeletDNS {
	if spec.Kubelet == nil {
		return KubeletDNS{}
	}
	return kubeletDNS(spec.Kubelet.Raw)
}

// DNS returns what the revision's kubelet gives to pods.
func (r *Revision) DNS() KubeletDNS {
	for _, file := range r.Files {
		if file.Path == kubeletConfigPath {
			return kubeletDNS([]byte(file.Content))
		}
	}
	return KubeletDNS{}
}

func kubeletDNS(config []byte) KubeletDNS {
	var dns KubeletDNS
	_ = json.Unmarshal(config, &dns) // Validate names what is wrong with a pool's settings.
	return dns
}
