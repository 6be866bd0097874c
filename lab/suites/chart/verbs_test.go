package chart

import (
	"os"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/casement-project/casement/lab"
)

const tokenPath = "/var/run/secrets/kubernetes.io/serviceaccount/token"

type request struct{ verb, group, resource, namespace, name string }

// owners says who may make each request. It is written apart from files/rbac, so that widening a role fails here.
var owners = map[request][]string{
	{"update", "casement.dev", "windowshosts/status", "", ""}:               {"watcher"},
	{"create", "casement.dev", "windowshosts", "", ""}:                      {"watcher"},
	{"delete", "casement.dev", "windowshosts", "", ""}:                      {"watcher"},
	{"patch", "casement.dev", "windowshosts", "", ""}:                       {"watcher", "admin"},
	{"patch", "casement.dev", "windowspools", "", ""}:                       {"watcher", "admin"},
	{"list", "casement.dev", "windowshosts", "", ""}:                        {"watcher", "admin", "viewer"},
	{"patch", "", "nodes", "", ""}:                                          {"watcher"},
	{"delete", "", "nodes", "", ""}:                                         {"watcher"},
	{"get", "", "secrets", lab.Namespace, ""}:                               {"watcher"},
	{"get", "", "configmaps", lab.Namespace, "windows-instances"}:           {"watcher"},
	{"update", "coordination.k8s.io", "leases", lab.Namespace, ""}:          {"watcher"},
	{"create", "", "serviceaccounts/token", lab.Namespace, "casement-join"}: {"watcher"},
	{"create", "authentication.k8s.io", "tokenreviews", "", ""}:             {"watcher"},

	{"create", "", "pods", "casement-checks", ""}: {"watcher"},
	{"delete", "", "pods", "casement-checks", ""}: {"watcher"},
	{"get", "", "secrets", "casement-checks", ""}: nil,

	{"create", "", "pods/eviction", "default", ""}: {"drainer"},
	{"list", "", "pods", "default", ""}:            {"drainer", "watcher"},

	{"update", "certificates.k8s.io", "certificatesigningrequests/approval", "", ""}:                 {"csr-approver"},
	{"approve", "certificates.k8s.io", "signers", "", "kubernetes.io/kubelet-serving"}:               {"csr-approver"},
	{"approve", "certificates.k8s.io", "signers", "", "kubernetes.io/kube-apiserver-client-kubelet"}: {"csr-approver"},

	{"create", "certificates.k8s.io", "certificatesigningrequests", "", ""}: {"join"},

	{"approve", "certificates.k8s.io", "signers", "", "kubernetes.io/kube-apiserver-client"}: nil,
	{"create", "", "serviceaccounts/token", lab.Namespace, "casement-csr-approver"}:          nil,
	{"get", "", "secrets", "kube-system", ""}:                                                nil,
	{"update", "", "configmaps", lab.Namespace, "windows-instances"}:                         nil,
	{"create", "", "pods", lab.Namespace, ""}:                                                nil,
	{"delete", "", "pods", "default", ""}:                                                    nil,
	{"get", "", "nodes/proxy", "", ""}:                                                       nil,
	{"create", "casement.dev", "windowspools", "", ""}:                                       nil,
	{"patch", "apiextensions.k8s.io", "customresourcedefinitions", "", ""}:                   nil,
	{"list", "machine.openshift.io", "machines", "openshift-machine-api", ""}:                nil,
}

func checkVerbs(r *rig) {
	for _, service := range []string{"configurator", "nats"} {
		if _, err := os.Stat(r.fileIn(service, tokenPath)); !os.IsNotExist(err) {
			r.T.Errorf("%s has a ServiceAccount token: %v", service, err)
		}
	}
	for _, account := range []string{"watcher", "drainer", "csr-approver", "configurator", "join", "viewer", "admin"} {
		may := as(r, account)
		for request, who := range owners {
			if got, want := may(request), slices.Contains(who, account); got != want {
				r.T.Errorf("%s may %v: %t, want %t", account, request, got, want)
			}
		}
	}
}

// as asks the API server with the token in a service's pod, or with a new one for an account that has none there.
func as(r *rig, account string) (may func(request) bool) {
	config := must(r.Cluster.AsServiceAccount(r.Ctx, lab.Namespace, "casement-"+account))
	if slices.Contains([]string{"watcher", "drainer", "csr-approver"}, account) {
		config.BearerToken = string(must(os.ReadFile(r.fileIn(account, tokenPath))))
	}
	reviews := must(kubernetes.NewForConfig(config)).AuthorizationV1().SelfSubjectAccessReviews()
	return func(q request) bool {
		resource, subresource, _ := strings.Cut(q.resource, "/")
		return must(reviews.Create(r.Ctx, &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Verb: q.verb, Group: q.group, Resource: resource, Subresource: subresource, Namespace: q.namespace, Name: q.name,
			},
		}}, metav1.CreateOptions{})).Status.Allowed
	}
}
