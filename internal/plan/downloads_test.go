package plan_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/casement-project/casement/internal/plan"
)

func TestADistributionsSuffixIsNotPartOfADownload(t *testing.T) {
	for _, c := range []struct {
		payload, url string
		// corrected is true if an earlier release stored a revision that cannot have worked.
		corrected bool
	}{
		{`kubelet: {version: v1.34.2+rke2r1}`, "https://dl.k8s.io/v1.34.2/bin/windows/amd64/kubelet.exe", true},
		{`kubelet: {version: 1.34.2-eks-113cf36}`, "https://dl.k8s.io/v1.34.2/bin/windows/amd64/kubelet.exe", true},
		{`kubelet: {version: v1.35.0-rc.1+k3s1}`, "https://dl.k8s.io/v1.35.0-rc.1/bin/windows/amd64/kubelet.exe", true},
		{`kubelet: {version: v1.35.0-rc.1}`, "https://dl.k8s.io/v1.35.0-rc.1/bin/windows/amd64/kubelet.exe", false},
		{`containerd: {version: 2.1.4-k3s2}`, "/v2.1.4/containerd-2.1.4-windows-amd64.tar.gz", true},
		{`kubelet: {version: v1.34.2+a, url: "https://files.test/v1.34.2+a", sha256: "0"}`, "https://files.test/v1.34.2+a", false},
		{`kubelet: {version: v1.34.2+a}, mirror: "file:///p"`, "file:///p/dl.k8s.io/v1.34.2/bin/windows/amd64/kubelet.exe", false},
	} {
		spec := poolFrom(t, "payload: {"+c.payload+"}")
		_, r := revisionOf(t, spec)
		if !slices.ContainsFunc(r.Components, func(got plan.Component) bool { return strings.HasSuffix(got.URL, c.url) }) {
			t.Errorf("%s: got %+v, want %s", c.payload, r.Components, c.url)
		}
		in, err := plan.NewInputs(spec, plainCluster, plainCluster.Version)
		if err != nil || slices.Contains(in.Corrections, "version-suffix") != c.corrected {
			t.Errorf("%s: got the corrections %v and the error %v", c.payload, in.Corrections, err)
		}
	}
}
