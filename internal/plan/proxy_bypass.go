package plan

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

// Ranges are a cluster's own addresses, as far as it tells them.
type Ranges struct {
	Services []netip.Prefix
	Pods     []netip.Prefix
}

// NewRanges passes over what is not in CIDR form.
func NewRanges(services, pods []string) Ranges {
	parse := func(cidrs []string) (networks []netip.Prefix) {
		for _, cidr := range cidrs {
			if network, err := netip.ParsePrefix(cidr); err == nil {
				networks = append(networks, network.Masked())
			}
		}
		return distinct(networks)
	}
	return Ranges{Services: parse(services), Pods: parse(pods)}
}

// noProxy is NO_PROXY for every service: the pool's list, and whatever of the cluster that list would send to the proxy.
// Loopback needs no entry, since Go never sends it there.
func (in Inputs) noProxy() string {
	list := joinLists(in.Proxy.NoProxy, in.proxiedServers(in.Proxy.NoProxy))
	return joinLists(list, in.proxiedRanges(list, slices.Concat(in.ranges.Services, in.ranges.Pods)))
}

// ProxyIsRightIn reports whether a stored revision keeps the cluster away from the proxy. One that does not must be made again.
// Pods' ranges are not worth a drain: a host reaches pods only to probe them, which the kubelet never does through a proxy.
func (in Inputs) ProxyIsRightIn(r *Revision) bool {
	list := r.noProxy()
	return in.proxiedServers(list) == "" && in.proxiedRanges(list, in.ranges.Services) == ""
}

func (r *Revision) noProxy() string {
	for _, service := range r.Services {
		for _, entry := range service.Env {
			if list, found := strings.CutPrefix(entry, "NO_PROXY="); found {
				return list
			}
		}
	}
	return ""
}

// proxiedServers lists the API server and the cloud's metadata service, if a program with this NO_PROXY would ask the proxy for them.
func (in Inputs) proxiedServers(noProxy string) string {
	servers := []string{in.APIServer}
	if o := in.OpenShift; o != nil && (o.Platform == PlatformAWS || o.Platform == PlatformAzure) {
		// ecr-credential-provider and cloud-node-manager ask it, and both clouds have it at one address.
		servers = append(servers, "http://"+awsMetadataAddress)
	}
	config := httpproxy.Config{HTTPProxy: in.Proxy.HTTPProxy, HTTPSProxy: in.Proxy.HTTPSProxy, NoProxy: noProxy}
	var hosts []string
	for _, server := range servers {
		if u, err := url.Parse(server); err == nil {
			if proxy, _ := config.ProxyFunc()(u); proxy != nil {
				hosts = append(hosts, u.Hostname())
			}
		}
	}
	return joinLists(hosts...)
}

// proxiedRanges lists the ranges that no entry of this NO_PROXY covers whole.
func (in Inputs) proxiedRanges(noProxy string, ranges []netip.Prefix) string {
	if in.Proxy.HTTPProxy == "" && in.Proxy.HTTPSProxy == "" {
		return ""
	}
	entries := strings.Split(joinLists(noProxy), ",")
	var missing []string
	for _, cidr := range ranges {
		if !slices.ContainsFunc(entries, func(entry string) bool { return covers(entry, cidr) }) {
			missing = append(missing, cidr.String())
		}
	}
	return joinLists(missing...)
}

func covers(entry string, cidr netip.Prefix) bool {
	if network, err := netip.ParsePrefix(entry); err == nil {
		return network.Bits() <= cidr.Bits() && network.Contains(cidr.Addr())
	}
	return entry == "*" || cidr.IsSingleIP() && entry == cidr.Addr().String()
}

// storedNoProxy returns the revision's spelling of the list, if Go reads that as it reads this one.
func (r *Revision) storedNoProxy(list string) string {
	stored := r.noProxy()
	entries := slices.DeleteFunc(strings.Split(joinLists(stored), ","), isWindowsKeyword)
	if joinLists(entries...) == list || joinLists(respellRedundant(entries)...) == list {
		return stored
	}
	return list
}

// respellRedundant respells the entries that Go misread to no effect, such as [::1], or 10.* beside 10.0.0.0/8.
func respellRedundant(entries []string) []string {
	direct := slices.Concat(entries, []string{"localhost", "127.0.0.0/8", "::1"})
	result := slices.Clone(entries)
	for i, entry := range entries {
		respelt, _ := noProxyEntry(entry)
		network, err := netip.ParsePrefix(respelt)
		if slices.ContainsFunc(direct, func(other string) bool { return other == respelt || err == nil && covers(other, network) }) {
			result[i] = respelt
		}
	}
	return result
}
