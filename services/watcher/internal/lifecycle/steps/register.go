package steps

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

// Register waits for the kubelet to use its new certificate, and then revokes the join token.
var Register = Step{Name: v1alpha1.StepRegister, Activity: "waiting for the Node to register", Enter: expectNode, Run: register}

func expectNode(v *hostview.View, s *v1alpha1.HostStatus) {
	s.Task.Deadline = v.DeadlineIn(v.Spec.HealthTimeout())
}

func register(v *hostview.View) Result {
	if v.Node != nil && v.LeaseRenewed() {
		return done().recording(func(s *v1alpha1.HostStatus) {
			s.Join = nil
			s.Deferred = nil
		})
	}
	if !v.Overdue() {
		return Result{}
	}
	why := whyNotRegistered(v)
	return repeat().recording(func(s *v1alpha1.HostStatus) {
		s.Join = nil
		s.Deferred = &v1alpha1.Retry{
			Verb: v1alpha1.VerbActivate, Reason: why.Code, Message: why.Message, At: metav1.NewMicroTime(v.Now),
		}
	})
}

func whyNotRegistered(v *hostview.View) reason.Finding {
	if r := v.Status.Registration; r != nil && r.Deletions > 0 && v.Node == nil {
		return v.NodeDeleted()
	}
	if v.CertificateFault.Found() {
		return v.CertificateFault
	}
	cause := "the kubelet has not asked for a certificate, or csr-approver has not seen the request"
	if join := v.Status.Join; join != nil && join.SpentBy != "" {
		cause = "the kubelet's certificate request was authorized"
	}
	return reason.NodeNotRegistered.Findingf("node %s did not register within %s: %s", v.Status.NodeName, v.Spec.HealthTimeout(), cause)
}
