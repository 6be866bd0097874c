package e2e

import (
	"net"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

// hangCordons has a webhook that never answers judge each cordon of the host's Node.
func hangCordons(e *labtest.Env, h *lab.Host) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	e.Must(err)
	e.T.Cleanup(func() { _ = silent.Close() })
	create(e, &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: e.Pool},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name:                    "silent.lab.test",
			ClientConfig:            admissionv1.WebhookClientConfig{URL: new("https://" + silent.Addr().String())},
			AdmissionReviewVersions: []string{"v1"},
			SideEffects:             new(admissionv1.SideEffectClassNone),
			TimeoutSeconds:          new(int32(3)),
			ObjectSelector:          &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelHostname: h.Name}},
			MatchConditions:         []admissionv1.MatchCondition{{Name: "cordon", Expression: "has(object.spec.unschedulable)"}},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"nodes"}},
			}},
		}},
	})
	cordon := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`))
	for e.Client.Patch(e.Ctx, e.Node(h), cordon, client.DryRunAll) == nil {
		e.T.Log("the webhook is not in force yet")
	}
}

func TestAHostWhoseCordonIsRefusedSaysWhyAndGivesItsSlotBack(t *testing.T) {
	e := labtest.Shared(t)
	hosts := e.Join(2)
	refused, other := hosts[0], hosts[1]
	hangCordons(e, refused)

	ask(e, refused, v1alpha1.ActionReboot, "true")
	if message := e.WaitReason(refused, reason.WriteRefused).Status.Message; !strings.Contains(message, "silent.lab.test") {
		t.Errorf("the message does not name the webhook: %s", message)
	}
	ask(e, other, v1alpha1.ActionMaintenance, "1h")
	waitEntry(e, other.DNSName, v1alpha1.PhaseMaintenance, reason.InMaintenance)
	waitEntry(e, refused.DNSName, v1alpha1.PhaseReady, reason.WriteRefused)
}
