package install

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
)

// rules is one file of files/rbac.
type rules struct {
	Cluster    []rbacv1.PolicyRule            `json:"cluster"`
	Own        []rbacv1.PolicyRule            `json:"own"`
	Namespaces map[string][]rbacv1.PolicyRule `json:"namespaces"`
}

// AccountName is the ServiceAccount, and the roles, of a service.
func AccountName(service string) string { return "casement-" + service }

// JoinAccount creates the account that join tokens are issued for. All it may do is ask for a certificate.
func JoinAccount(ctx context.Context, c client.Client, namespace string) error {
	account := newAccount(namespace, v1alpha1.JoinServiceAccount)
	account.AutomountServiceAccountToken = new(false)
	return applyAll(ctx, c, account, clusterBinding(account, "system:node-bootstrapper"))
}

// nodeProxierBinding lets kube-proxy and flanneld, which run with the kubelet's identity, watch Services and Nodes.
func nodeProxierBinding(ctx context.Context, c client.Client) error {
	return apply(ctx, c, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "casement-node-proxier"},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "system:node-proxier"},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: "system:nodes"}},
	})
}

// operatorAccounts creates the viewer and the admin, whose tokens the CLI borrows for the admin API.
func operatorAccounts(ctx context.Context, c client.Client, namespace string) error {
	return errors.Join(Account(ctx, c, namespace, "viewer"), Account(ctx, c, namespace, "admin"))
}

// Services are those that use Kubernetes, and so have an account.
var Services = []string{"watcher", "drainer", "csr-approver"}

// ServiceAccounts creates the accounts of services that run apart, as under compose.
func ServiceAccounts(ctx context.Context, c client.Client, namespace string) error {
	for _, service := range Services {
		if err := Account(ctx, c, namespace, service); err != nil {
			return err
		}
	}
	return onOpenShift(c, func() error { return grant(ctx, c, newAccount(namespace, AccountName("watcher")), "openshift") })
}

// Account creates a ServiceAccount with the rules in files/rbac/SERVICE.yaml.
func Account(ctx context.Context, c client.Client, namespace, service string) error {
	return grant(ctx, c, newAccount(namespace, AccountName(service)), service)
}

// grant creates an account and gives it the rules of one file, in roles named after that file.
func grant(ctx context.Context, c client.Client, account *corev1.ServiceAccount, file string) error {
	var r rules
	if err := readYAML("files/rbac/"+file+".yaml", &r); err != nil {
		return err
	}
	namespace, name := account.Namespace, AccountName(file)
	binding := clusterBinding(account, name)
	binding.SetName(name)
	objects := []client.Object{account, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}, Rules: r.Cluster}, binding}
	if len(r.Own) > 0 {
		// Casement may live in one of the other namespaces.
		objects = append(objects, role(account, namespace, name, append(r.Own, r.Namespaces[namespace]...))...)
		delete(r.Namespaces, namespace)
	}
	for other, rules := range r.Namespaces {
		objects = append(objects, role(account, other, name, rules)...)
	}
	return applyAll(ctx, c, objects...)
}

func newAccount(namespace, name string) *corev1.ServiceAccount {
	return &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
}

func subjects(account *corev1.ServiceAccount) []rbacv1.Subject {
	return []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}}
}

func clusterBinding(account *corev1.ServiceAccount, role string) client.Object {
	return &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: account.Name},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
		Subjects:   subjects(account),
	}
}

func role(account *corev1.ServiceAccount, namespace, name string, rules []rbacv1.PolicyRule) []client.Object {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: name}
	return []client.Object{
		&rbacv1.Role{ObjectMeta: meta, Rules: rules},
		&rbacv1.RoleBinding{
			ObjectMeta: meta,
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name},
			Subjects:   subjects(account),
		},
	}
}

func applyAll(ctx context.Context, c client.Client, objects ...client.Object) error {
	for _, obj := range objects {
		if err := apply(ctx, c, obj); err != nil {
			return err
		}
	}
	return nil
}
