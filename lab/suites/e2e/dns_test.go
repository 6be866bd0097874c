package e2e

import (
	"context"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab/controlplane"
	"github.com/casement-project/casement/lab/labtest"
)

func TestAPoolKeepsItsDNSAddressWhileTheServiceIsGone(t *testing.T) {
	e := labtest.Exclusive(t)
	before := e.WaitPool("a revision", func(p *v1alpha1.WindowsPool) bool { return p.Status.Revision != "" }).Status.Revision
	var dns corev1.Service
	e.Must(e.Client.Get(e.Ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "kube-dns"}, &dns))
	dns.ResourceVersion = ""
	restore := sync.OnceValue(func() error { return e.Client.Create(context.WithoutCancel(e.Ctx), &dns) })
	t.Cleanup(func() { e.Must(restore()) })

	e.Must(e.Client.Delete(e.Ctx, &dns))
	held := e.WaitPool("the notice", func(p *v1alpha1.WindowsPool) bool { return p.Status.Reason == reason.ClusterInputHeld }).Status
	if held.Revision != before || !strings.Contains(held.Message, controlplane.ClusterDNS) {
		t.Errorf("revision %s became %s, and the pool says: %s", before, held.Revision, held.Message)
	}
	e.Must(restore())
	e.WaitPool("the notice to go", func(p *v1alpha1.WindowsPool) bool { return p.Status.Reason == "" && p.Status.Revision == before })
}
