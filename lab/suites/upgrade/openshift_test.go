//go:build upgrade

package upgrade

import (
	"context"
	"fmt"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/install"
	"github.com/casement-project/casement/internal/openshift"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

func TestOnOpenShiftInAzure(t *testing.T) {
	e := labtest.Own(t, lab.Options{Bare: true, Flavor: lab.OpenShift, Platform: plan.PlatformAzure})
	createSharedCloudToken(e)
	runScenarios(e, map[string]scenario{
		"ready":         readyOnAzure,
		"mid-migration": midMigration,
	})
}

// createSharedCloudToken does what the release needed of an administrator on Azure. Today's Casement does not read the Secret.
func createSharedCloudToken(e *labtest.Env) {
	e.T.Helper()
	e.Must(install.Account(e.Ctx, e.Client, lab.Namespace, "cloud-node-manager"))
	account, err := e.Cluster.AsServiceAccount(e.Ctx, lab.Namespace, openshift.CloudNodeManager)
	e.Must(err)
	e.Must(e.Client.Create(e.Ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: openshift.CloudNodeManager},
		StringData: map[string]string{corev1.ServiceAccountTokenKey: account.BearerToken},
	}))
}

func readyOnAzure(p *pool) func() {
	h := p.join()
	return func() {
		p.settle(h)
		p.checkKubeletRanOn(h)
		waitForOwnCloudToken(p, h)
	}
}

// midMigration leaves one of WMCO's hosts in the middle of its move, and the other secured and waiting for its turn.
// Nobody has asked for either, as the release needed no request.
func midMigration(p *pool) func() {
	moving, secured := p.boot(), p.boot()
	ctx, cancel := context.WithTimeout(p.Ctx, p.Patience)
	defer cancel()
	certificates := map[*lab.Host]string{}
	for _, h := range p.hosts {
		p.Must(h.ConfigureAsWMCO(ctx))
		certificates[h] = p.Files(h)[lab.KubeletCertificate]
		p.drains[h] = 1
	}
	waitMoving := p.hold(moving, "activate", "service-start", "kubelet")
	p.List(moving)
	waitMoving()
	p.List(secured)
	p.WaitFor(secured, "the second host to wait", func(r *v1alpha1.WindowsHost) bool {
		return r.Status.Wants == v1alpha1.TaskUpgrade && r.Status.Facts.Migration == v1alpha1.MigrationSecured
	})
	return func() {
		p.settle(moving, secured)
		for _, h := range p.hosts {
			status := p.WindowsHost(h).Status
			if status.Facts.Migration != v1alpha1.MigrationMoved {
				p.T.Errorf("%s is at stage %q: %s", h.Name, status.Facts.Migration, status.Message)
			}
			if p.Files(h)[lab.KubeletCertificate] != certificates[h] {
				p.T.Errorf("%s has another kubelet certificate", h.Name)
			}
			waitForOwnCloudToken(p, h)
		}
	}
}

func waitForOwnCloudToken(p *pool, h *lab.Host) {
	p.T.Helper()
	p.Eventually("a token for the host's own Node", func() error {
		token, err := h.ReadFile(`C:\ProgramData\Casement\config\cloud-node-manager.token`)
		if err != nil {
			return err
		}
		review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: string(token)}}
		if err := p.Client.Create(p.Ctx, review); err != nil {
			return err
		}
		if nodes := review.Status.User.Extra["authentication.kubernetes.io/node-name"]; len(nodes) != 1 || nodes[0] != h.Name {
			return fmt.Errorf("the token is bound to %q", nodes)
		}
		return nil
	})
}
