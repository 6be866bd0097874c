package csrapprover

import "testing"

func TestARefusalIsADenialOnlyForAJoinTokenOrWhereAnotherWouldApprove(t *testing.T) {
	for _, c := range []struct {
		kind            kind
		signer, version string
		want            bool
	}{
		{join, clientSigner, "v1.34.3", true},
		{join, servingSigner, "v1.34.3", true},
		{join, "kubernetes.io/kube-apiserver-client", "v1.34.3", false},
		{renewal, clientSigner, "v1.34.3", false},
		{serving, servingSigner, "v1.34.3", false},
		{serving, servingSigner, "v1.34.3+k0s", true},
	} {
		if got := denies(c.kind, c.signer, c.version); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
