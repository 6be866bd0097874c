package chart

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/lab"
)

const cloudTokenPath = `C:\ProgramData\Casement\config\cloud-node-manager.token`

// checkEachHostHasATokenForItsOwnNode is for two listed hosts on Azure.
func checkEachHostHasATokenForItsOwnNode(r *rig, h, other *lab.Host) {
	waitInitialized(r, h)
	waitInitialized(r, other)
	token := string(must(h.ReadFile(cloudTokenPath)))

	r.step("the token changes only what cloud-node-manager needs to", func(r *rig) { checkCloudPolicy(r, token, h, other) })
	r.step("a new Node gets a new token, and the old one is revoked", func(r *rig) {
		node := r.Node(h)
		r.Must(r.Client.Delete(r.Ctx, node))
		r.WaitReady(other)
		r.Eventually("the old token to be refused", func() error {
			if err := patchNodeAs(r, token, other.Name, `{}`); !apierrors.IsUnauthorized(err) {
				return fmt.Errorf("the answer is %w", err)
			}
			return nil
		})
		r.WaitReady(h)
		waitInitialized(r, h)
	})
}

// waitInitialized waits until the host's cloud-node-manager has lifted the taint that its kubelet registered with.
func waitInitialized(r *rig, h *lab.Host) {
	r.T.Helper()
	r.Eventually("cloud-node-manager", func() error {
		if slices.ContainsFunc(r.Node(h).Spec.Taints, func(t corev1.Taint) bool { return strings.Contains(t.Key, "cloudprovider") }) {
			return errors.New("the Node still has the cloud's taint")
		}
		return nil
	})
}

func patchNodeAs(r *rig, token, node, patch string, subresource ...string) error {
	nodes := must(kubernetes.NewForConfig(r.Cluster.WithToken(token))).CoreV1().Nodes()
	dryRun := metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}
	_, err := nodes.Patch(r.Ctx, node, types.MergePatchType, []byte(patch), dryRun, subresource...)
	return err
}

func checkCloudPolicy(r *rig, token string, h, other *lab.Host) {
	const (
		zone      = `{"metadata":{"labels":{"topology.kubernetes.io/zone":"1"}},"spec":{"providerID":"azure:///vm"}}`
		addresses = `{"status":{"addresses":[{"type":"Hostname","address":"vm"}]}}`
		owner     = `{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"Namespace","name":"gone","uid":"1"}]}}`
	)
	r.Must(patchNodeAs(r, token, h.Name, zone))
	r.Must(patchNodeAs(r, token, h.Name, addresses, "status"))

	unbound := must(r.Cluster.AsServiceAccount(r.Ctx, lab.Namespace, "casement-cloud-node-manager")).BearerToken
	hostID := func(value string) string {
		return fmt.Sprintf(`{"metadata":{"labels":{%q:%s}}}`, v1alpha1.NodeLabelHostID, value)
	}
	for what, c := range map[string]struct {
		err  error
		want string
	}{
		"another Node":          {patchNodeAs(r, token, other.Name, zone), "only the Node"},
		"another Node's status": {patchNodeAs(r, token, other.Name, addresses, "status"), "only the Node"},
		"a token for no Node":   {patchNodeAs(r, unbound, h.Name, zone), "only the Node"},
		"a changed host ID":     {patchNodeAs(r, token, h.Name, hostID(`"other"`)), "may not change node-restriction"},
		"a deleted host ID":     {patchNodeAs(r, token, h.Name, hostID("null"), "status"), "may not change node-restriction"},
		"the pool's taint":      {patchNodeAs(r, token, h.Name, `{"spec":{"taints":null}}`), "no taint but"},
		"an owner":              {patchNodeAs(r, token, h.Name, owner), "a Node's owners"},
	} {
		if !apierrors.IsForbidden(c.err) || !strings.Contains(c.err.Error(), c.want) {
			r.T.Errorf("%s: got %v, want a refusal with %q", what, c.err, c.want)
		}
	}
}
