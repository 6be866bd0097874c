package distribution

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
)

func server(program, args string) corev1.Node {
	return corev1.Node{ObjectMeta: metav1.ObjectMeta{
		Labels: map[string]string{controlPlaneLabel: "true"}, Annotations: map[string]string{program + ".io/node-args": args},
	}}
}

func worker(providerID string, labels ...string) corev1.Node {
	n := corev1.Node{Spec: corev1.NodeSpec{ProviderID: providerID}}
	for _, label := range labels {
		metav1.SetMetaDataLabel(&n.ObjectMeta, label, "x")
	}
	return n
}

func TestEachDistributionGetsItsVerdict(t *testing.T) {
	const direct = `["server","--egress-selector-mode","disabled"]`
	const overridden = `["server","--egress-selector-mode","disabled","--egress-selector-mode","pod"]`
	type nodes = []corev1.Node
	aks := nodes{worker("azure:///vm", aksLabel)}
	unmanaged := v1alpha1.PoolSpec{NodeRegistration: v1alpha1.NodeRegistration{Labels: map[string]string{azureManagedLabel: "false"}}}
	cloudVMs := v1alpha1.PoolSpec{NodeRegistration: v1alpha1.NodeRegistration{ExternalCloudProvider: true}}
	for name, c := range map[string]struct {
		version string
		open    bool
		nodes   nodes
		spec    v1alpha1.PoolSpec
		want    string
	}{
		"kubeadm":             {version: "v1.34.3", nodes: nodes{server("", "")}},
		"EKS":                 {version: "v1.34.3-eks-1", nodes: nodes{worker("aws:///i")}, want: "certain: EKS"},
		"EKS Anywhere":        {version: "v1.34.3-eks-1", nodes: nodes{server("", "")}},
		"GKE":                 {version: "v1.34.3-gke.1", want: "certain: GKE"},
		"k3s":                 {version: "v1.34.3+k3s1", nodes: nodes{server("k3s", `["server"]`)}, want: "certain: logs"},
		"k3s, direct":         {version: "v1.34.3+k3s1", nodes: nodes{server("k3s", direct), worker("k3s://a")}},
		"k3s, agentless":      {version: "v1.34.3+k3s1", want: "doubt: logs"},
		"RKE2, all but one":   {version: "v1.34.3+rke2r1", nodes: nodes{server("rke2", direct), server("rke2", overridden)}, want: "certain"},
		"MicroK8s":            {open: true, nodes: nodes{worker("", microK8sLabel)}, want: "certain: the API server allows"},
		"MicroK8s with RBAC":  {nodes: nodes{worker("", microK8sLabel)}, want: "doubt: MicroK8s"},
		"AKS":                 {nodes: aks, want: "certain: AKS"},
		"AKS, unmanaged":      {nodes: aks, spec: unmanaged},
		"AKS, long-term":      {version: "v1.32.100-akslts", nodes: aks, spec: unmanaged, want: "certain: Kubernetes has no release"},
		"long-term, mirrored": {version: "v1.32.100", spec: v1alpha1.PoolSpec{Payload: v1alpha1.Payload{Mirror: "file:///payload"}}},
		"kubeadm on Azure":    {nodes: nodes{worker("azure:///vm")}, want: "doubt: Azure"},
		"kubeadm on GCP":      {nodes: nodes{worker("gce://vm")}, spec: unmanaged, want: "doubt: GCP"},
		"GCP's own VMs":       {nodes: nodes{worker("gce://vm")}, spec: cloudVMs},
		"a host's own say-so": {nodes: nodes{worker("", aksLabel, v1alpha1.NodeLabelHostID)}},
	} {
		all := map[string]*corev1.Node{}
		for i := range c.nodes {
			all[fmt.Sprint(i)] = &c.nodes[i]
		}
		cluster := plan.Cluster{Version: c.version, AllowsEveryone: c.open}
		problems := Check(cluster, all, &v1alpha1.WindowsPool{Spec: c.spec}, &plan.Revision{KubeletVersion: c.version})
		got := ""
		for _, p := range problems {
			got += map[bool]string{false: "certain: ", true: "doubt: "}[p.Doubt] + p.Message
		}
		if len(problems) > 1 || (got == "") != (c.want == "") || !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
