package controlplane

import (
	"context"
	"errors"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// seed creates what kubeadm leaves in a new cluster and a joining node relies
// on. It binds nothing that would approve a node's first certificate.
func (c *ControlPlane) seed(ctx context.Context) error {
	clusterInfo, err := clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"": {Server: c.URL, CertificateAuthorityData: c.CA}},
	})
	if err != nil {
		return err
	}
	core, none := c.Client.CoreV1(), metav1.CreateOptions{}
	for _, name := range []string{metav1.NamespaceDefault, metav1.NamespacePublic, metav1.NamespaceSystem} {
		if err := created(core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: named(name)}, none)); err != nil {
			return err
		}
	}
	return errors.Join(
		created(core.ConfigMaps(metav1.NamespacePublic).Create(ctx, &corev1.ConfigMap{
			ObjectMeta: named("cluster-info"),
			Data:       map[string]string{"kubeconfig": string(clusterInfo)},
		}, none)),
		created(core.Services(metav1.NamespaceSystem).Create(ctx, &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Name: "kube-dns", Labels: map[string]string{"k8s-app": "kube-dns"}},
			Spec:       corev1.ServiceSpec{ClusterIP: ClusterDNS, Ports: []corev1.ServicePort{{Name: "dns", Port: 53, Protocol: corev1.ProtocolUDP}}},
		}, none)),
		created(c.Client.DiscoveryV1().EndpointSlices(metav1.NamespaceDefault).Create(ctx, apiServerEndpoints(), none)),
		created(c.Client.RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
			ObjectMeta: named("kubeadm:node-autoapprove-certificate-rotation"),
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "system:certificates.k8s.io:certificatesigningrequests:selfnodeclient"},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: "system:nodes"}},
		}, none)),
	)
}

// apiServerEndpoints is what an API server publishes for the Service "kubernetes". This one may not publish its own
// address, which is on loopback, so a documentation address stands in. Nothing dials it.
func apiServerEndpoints() *discoveryv1.EndpointSlice {
	return &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Name: "kubernetes", Labels: map[string]string{discoveryv1.LabelServiceName: "kubernetes"}},
		AddressType: discoveryv1.AddressTypeIPv4,
		Endpoints:   []discoveryv1.Endpoint{{Addresses: []string{"192.0.2.1"}}},
		Ports:       []discoveryv1.EndpointPort{{Name: new("https"), Port: new(int32(apiPort))}},
	}
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

func created[T metav1.Object](_ T, err error) error {
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// WithToken returns a client configuration that presents only a bearer token.
func (c *ControlPlane) WithToken(token string) *rest.Config {
	config := rest.AnonymousClientConfig(c.REST)
	config.BearerToken = token
	return config
}

// AsServiceAccount returns a client configuration with a year's token for a ServiceAccount.
func (c *ControlPlane) AsServiceAccount(ctx context.Context, namespace, name string) (*rest.Config, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(365 * 24 * 3600))}}
	request, err := c.Client.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, name, request, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	return c.WithToken(request.Status.Token), nil
}

// WriteKubeconfig saves a client configuration, with a default namespace.
func WriteKubeconfig(path string, config *rest.Config, namespace string) error {
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"lab": {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"lab": {Token: config.BearerToken, ClientCertificateData: config.CertData, ClientKeyData: config.KeyData}},
		Contexts:       map[string]*clientcmdapi.Context{"lab": {Cluster: "lab", AuthInfo: "lab", Namespace: namespace}},
		CurrentContext: "lab",
	}, path)
}
