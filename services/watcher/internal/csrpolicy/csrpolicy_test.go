package csrpolicy

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/bus"
	"github.com/casement-project/casement/internal/plan"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/watcher/internal/cache/cachetest"
)

// api has the Service shop/web at 10.96.0.7, the service network 10.96.0.0/12, and an API server at 192.0.2.200.
type api struct {
	noServiceCIDRs bool
	err            error
}

func (a api) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if slice, ok := into.(*discoveryv1.EndpointSlice); ok {
		slice.Endpoints = []discoveryv1.Endpoint{{Addresses: []string{"192.0.2.200"}}}
	} else if key.String() != "shop/web" {
		return apierrors.NewNotFound(corev1.Resource("services"), key.Name)
	}
	return a.err
}

func (a api) List(_ context.Context, into client.ObjectList, options ...client.ListOption) error {
	switch list := into.(type) {
	case *networkingv1.ServiceCIDRList:
		if a.noServiceCIDRs {
			return &meta.NoKindMatchError{}
		}
		list.Items = []networkingv1.ServiceCIDR{{Spec: networkingv1.ServiceCIDRSpec{CIDRs: []string{"10.96.0.0/12"}}}}
	case *corev1.ServiceList:
		if new(client.ListOptions).ApplyOptions(options).FieldSelector.String() == "spec.clusterIP=10.96.0.7" {
			list.Items = make([]corev1.Service, 1)
		}
	}
	return a.err
}

type rig struct {
	Authorizer
	host   *v1alpha1.WindowsHost
	node   *corev1.Node
	hosts  *cachetest.Store[*v1alpha1.WindowsHost]
	probes int
	answer reason.Finding
}

func newRig() *rig {
	r := &rig{
		host: &v1alpha1.WindowsHost{ObjectMeta: metav1.ObjectMeta{Name: "host"}, Status: v1alpha1.HostStatus{
			HostID: "id", NodeName: "win", Join: &v1alpha1.JoinCredential{ID: "JTI=1"},
			Facts: &v1alpha1.Facts{Hostname: "WIN", DNSSuffix: "corp.test", Addresses: []string{"192.0.2.1"}},
		}},
		node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "win", Labels: map[string]string{v1alpha1.NodeLabelHostID: "id"}}},
	}
	other := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "other"},
		Status:     corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Address: "192.0.2.2"}, {Address: "win"}}},
	}
	r.hosts = cachetest.New(r.host)
	r.Authorizer = Authorizer{
		Client: api{}, Hosts: r.hosts, Nodes: cachetest.New(r.node, other),
		Cluster: func() plan.Cluster {
			return plan.Cluster{APIServer: "https://api.corp.test:6443", Domain: "cluster.local"}
		},
		WantProbe: func(*v1alpha1.WindowsHost) { r.probes++ },
		Answered:  func(_ *v1alpha1.WindowsHost, objection reason.Finding) { r.answer = objection },
	}
	return r
}

func (r *rig) askFor(t *testing.T, name string) *casementv1.AuthorizeResponse {
	request := &casementv1.AuthorizeRequest{NodeName: "win", DnsNames: []string{name}}
	if net.ParseIP(name) != nil {
		request = &casementv1.AuthorizeRequest{NodeName: "win", IpAddresses: []string{name}}
	}
	return r.Authorize(t.Context(), bus.Approver, request)
}

func authorized(response *casementv1.AuthorizeResponse) bool {
	return response.GetHost() == "host" && response.GetObjection() == nil && response.GetError() == ""
}

func TestAServingCertificateNamesOnlyWhatAProbeSaw(t *testing.T) {
	for name, want := range map[string]bool{
		"win": true, "WIN.corp.test": true, "192.0.2.1": true, "extra.test": true,
		"192.0.2.9": false, "win.elsewhere.test": false, "*.corp.test": false, "": false,
	} {
		r := newRig()
		r.host.Annotations = map[string]string{v1alpha1.AnnotationServingNames: "*.corp.test, Extra.test,"}
		if got := r.askFor(t, name); authorized(got) != want || (r.probes == 0) != want {
			t.Errorf("%q: got %v after %d requests for a probe", name, got, r.probes)
		}
	}
}

func TestAServingCertificateNamesNothingOfAnothersThoughTheHostClaimsIt(t *testing.T) {
	for _, c := range []struct {
		name, owner string
		api         api
	}{
		{name: "api.corp.test", owner: "the API server"},
		{name: "192.0.2.200", owner: "the API server"},
		{name: "other", owner: "node other"},
		{name: "192.0.2.2", owner: "node other"},
		{name: "kubernetes", owner: "the cluster's Services"},
		{name: "localhost", owner: "the cluster's Services"},
		{name: "a.b.svc", owner: "the cluster's Services"},
		{name: "a.b.svc.cluster.local", owner: "the cluster's Services"},
		{name: "web.shop", owner: "a Service"},
		{name: "10.100.0.1", owner: "the service network"},
		{name: "10.96.0.7", owner: "a Service", api: api{noServiceCIDRs: true}},
	} {
		r := newRig()
		r.Client = c.api
		r.host.Annotations = map[string]string{v1alpha1.AnnotationServingNames: c.name}
		got := r.askFor(t, c.name).GetObjection()
		if got.GetReason() != string(reason.NameNotOwned) || !strings.HasSuffix(got.GetMessage(), "belongs to "+c.owner) {
			t.Errorf("%s: the objection is %v, want one that names %s", c.name, got, c.owner)
		}
	}
}

func TestNoHostIsNamedWhileTheNodeIsInDoubt(t *testing.T) {
	for name, c := range map[string]struct {
		edit     func(*rig)
		askAgain bool
	}{
		"a stranger's Node":      {func(r *rig) { r.node.Labels = nil }, false},
		"a lost status":          {func(r *rig) { r.host.Status = v1alpha1.HostStatus{} }, true},
		"the API server is down": {func(r *rig) { r.Client = api{err: errors.New("down")} }, true},
	} {
		r := newRig()
		c.edit(r)
		if got := r.askFor(t, "192.0.2.1"); got.GetHost() != "" || (got.GetError() != "") != c.askAgain {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAJoinTokenPaysForOneRequest(t *testing.T) {
	r := newRig()
	for _, c := range []struct {
		name, token, request string
		from                 bus.User
		writeErr             error
		want                 bool
	}{
		{"another token", "JTI=2", "first", bus.Approver, nil, false},
		{"no request", "JTI=1", "", bus.Approver, nil, false},
		{"another service asks", "JTI=1", "first", bus.Drainer, nil, false},
		{"it cannot be recorded", "JTI=1", "lost", bus.Approver, errors.New("down"), false},
		{"the first request", "JTI=1", "first", bus.Approver, nil, true},
		{"that request again", "JTI=1", "first", bus.Approver, nil, true},
		{"a second request", "JTI=1", "second", bus.Approver, nil, false},
	} {
		r.hosts.Refuse = func(*v1alpha1.WindowsHost) error { return c.writeErr }
		got := r.Authorize(t.Context(), c.from, &casementv1.AuthorizeRequest{NodeName: "win", CredentialId: c.token, RequestUid: c.request})
		if authorized(got) != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}

func TestAPublicAddressNeedsTheAnnotationUnlessTheNodeWasAdoptedWithIt(t *testing.T) {
	r := newRig()
	if authorized(r.askFor(t, "203.0.113.1")) || !strings.Contains(r.answer.Message, v1alpha1.AnnotationServingNames) {
		t.Errorf("the answer was %q", r.answer.Message)
	}
	r.host.Status.AdoptedAddresses = []string{"203.0.113.1", "192.0.2.2"}
	if !authorized(r.askFor(t, "203.0.113.1")) || r.answer.Found() {
		t.Errorf("the adopted address is refused: %q", r.answer.Message)
	}
	if authorized(r.askFor(t, "192.0.2.2")) {
		t.Error("another node's address is allowed")
	}
}
