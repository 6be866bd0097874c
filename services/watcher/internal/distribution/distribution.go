// Package distribution finds, purely, what keeps Windows nodes from working on a kind of cluster.
package distribution

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
)

const (
	controlPlaneLabel = "node-role.kubernetes.io/control-plane"
	aksLabel          = "kubernetes.azure.com/cluster"
	azureManagedLabel = "kubernetes.azure.com/managed"
	microK8sLabel     = "microk8s.io/cluster"
	// firstLTSPatch is where AKS begins to number the patches that it makes after Kubernetes' last.
	firstLTSPatch = 100
)

// Problem is certain, and keeps a pool's first host out, unless it is only a Doubt.
type Problem struct {
	Message string
	Doubt   bool
}

func certain(format string, args ...any) []Problem {
	return []Problem{{Message: fmt.Sprintf(format, args...)}}
}

func doubt(format string, args ...any) []Problem {
	return []Problem{{Message: fmt.Sprintf(format, args...), Doubt: true}}
}

// Check lists a pool's problems. revision may be nil.
func Check(c plan.Cluster, nodes map[string]*corev1.Node, pool *v1alpha1.WindowsPool, revision *plan.Revision) []Problem {
	if c.OpenShift != nil {
		return nil
	}
	s := survey(nodes)
	return slices.Concat(hosted(c, s), tunnel(c, s), authorization(c, s), cloudController(s, pool), kubeletRelease(pool, revision))
}

// signs are what the cluster's own Nodes show of it.
type signs struct {
	servers                   []*corev1.Node
	aks, azure, gce, microK8s bool
}

func survey(nodes map[string]*corev1.Node) signs {
	var s signs
	for _, n := range nodes {
		if n.Labels[v1alpha1.NodeLabelHostID] != "" || n.Labels[v1alpha1.NodeLabelRegisteredAs] != "" {
			continue
		}
		if _, isServer := n.Labels[controlPlaneLabel]; isServer {
			s.servers = append(s.servers, n)
		}
		s.aks = s.aks || n.Labels[aksLabel] != ""
		s.microK8s = s.microK8s || n.Labels[microK8sLabel] != ""
		s.azure = s.azure || strings.HasPrefix(n.Spec.ProviderID, "azure://")
		s.gce = s.gce || strings.HasPrefix(n.Spec.ProviderID, "gce://")
	}
	slices.SortFunc(s.servers, func(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) })
	return s
}

// hosted passes over a cluster with control plane Nodes: EKS Anywhere has EKS's version, and its own controller manager.
func hosted(c plan.Cluster, s signs) []Problem {
	switch {
	case len(s.servers) > 0:
		return nil
	case strings.Contains(c.Version, "-eks-"):
		return certain("EKS does not support signing client certificates, which a joining kubelet needs")
	case strings.Contains(c.Version, "-gke."):
		return certain("GKE is not supported: it denies certificates to machines outside its project, and deletes their Nodes")
	}
	return nil
}

// tunnel is about k3s and RKE2, whose API server reaches a kubelet only through that node's k3s or RKE2 agent.
func tunnel(c plan.Cluster, s signs) []Problem {
	const advice = "logs, exec and port-forward fail for Windows pods unless every %s server has egress-selector-mode: disabled"
	for _, program := range []string{"k3s", "rke2"} {
		if !strings.Contains(c.Version, "+"+program) {
			continue
		}
		known := len(s.servers) > 0
		for _, n := range s.servers {
			var args []string
			if json.Unmarshal([]byte(n.Annotations[program+".io/node-args"]), &args) != nil {
				known = false
			} else if lastValue(args, "--egress-selector-mode") != "disabled" {
				return certain(advice+", and %s does not", program, n.Name)
			}
		}
		if !known {
			return doubt(advice+", which the Nodes do not show", program)
		}
	}
	return nil
}

// lastValue reads arguments as k3s publishes them, with each flag apart from its value and its config file's first.
func lastValue(args []string, flag string) string {
	for i := len(args) - 2; i >= 0; i-- {
		if args[i] == flag {
			return args[i+1]
		}
	}
	return ""
}

func authorization(c plan.Cluster, s signs) []Problem {
	switch {
	case c.AllowsEveryone:
		return certain("the API server allows every request, so each host would be a cluster administrator; " +
			"run it with --authorization-mode=Node,RBAC and the admission plugin NodeRestriction")
	case s.microK8s:
		return doubt("MicroK8s lets a kubelet pass for another node unless you add NodeRestriction to its --enable-admission-plugins")
	}
	return nil
}

// cloudController is about the two clouds whose controllers delete a Node that is not Ready and is not one of their VMs.
func cloudController(s signs, pool *v1alpha1.WindowsPool) []Problem {
	const setLabel = `set %s: "false" in spec.nodeRegistration.labels of pool %s`
	switch r := pool.Spec.NodeRegistration; {
	case r.ExternalCloudProvider:
		return nil
	case s.gce:
		return doubt("GCP's cloud controller deletes the Node of any host that is not a VM of that name in the cluster's project")
	case r.Labels[azureManagedLabel] == "false":
		return nil
	case s.aks:
		return certain("AKS deletes the Node of a machine that it did not make; "+setLabel, azureManagedLabel, pool.Name)
	case s.azure:
		return doubt("Azure's cloud controller deletes the Node of any host that is not a VM of that name in the cluster's resource group; "+
			"for such hosts, "+setLabel, azureManagedLabel, pool.Name)
	}
	return nil
}

func kubeletRelease(pool *v1alpha1.WindowsPool, revision *plan.Revision) []Problem {
	payload := pool.Spec.Payload
	if revision == nil || payload.Mirror != "" || payload.Kubelet != nil && payload.Kubelet.URL != "" {
		return nil
	}
	if v, err := version.ParseGeneric(revision.KubeletVersion); err != nil || v.Patch() < firstLTSPatch {
		return nil
	}
	return certain("Kubernetes has no release %s, which is a vendor's long-term patch; set spec.payload.kubelet.version of pool %s "+
		"to the last official patch of that minor version", revision.KubeletVersion, pool.Name)
}
