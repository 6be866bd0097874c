package pools

import (
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/plan"
)

// Skew finds a kubelet that Kubernetes does not support with this API server. It finds nothing if a version is not known.
func Skew(kubelet, server string) reason.Finding {
	revision := plan.Revision{KubeletVersion: kubelet}
	switch lag := revision.KubeletLag(server); {
	case lag < 0:
		return reason.KubeletVersionSkew.Findingf("kubelet %s is newer than the API server, which is %s", kubelet, server)
	case lag > plan.MaxKubeletLag:
		return reason.KubeletVersionSkew.Findingf("kubelet %s is more than %d minor versions behind the API server, which is %s",
			kubelet, plan.MaxKubeletLag, server)
	}
	return reason.Finding{}
}
