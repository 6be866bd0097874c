package openshift

import (
	"net/netip"
	"testing"
)

func TestDNSIsTheServiceNetworksTenthAddress(t *testing.T) {
	for network, want := range map[string]string{"172.30.0.0/16": "172.30.0.10", "172.30.0.5/16": "172.30.0.10", "fd02::/112": "fd02::a"} {
		if got, err := dnsAddress(netip.MustParsePrefix(network)); err != nil || got.String() != want {
			t.Errorf("%s: got %s and the error %v", network, got, err)
		}
	}
}
