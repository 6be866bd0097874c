package csrwatch

import (
	"fmt"
	"strings"
	"testing"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

var now = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

func serving(age time.Duration, changes ...func(*request)) *request {
	csr := &request{Spec: certificatesv1.CertificateSigningRequestSpec{
		Username: "system:node:win", SignerName: certificatesv1.KubeletServingSignerName,
	}}
	csr.CreationTimestamp.Time = now.Add(-age)
	for _, change := range changes {
		change(csr)
	}
	return csr
}

func is(kind certificatesv1.RequestConditionType) func(*request) {
	return func(csr *request) {
		condition := certificatesv1.CertificateSigningRequestCondition{Type: kind, Reason: "Rival", Message: "no such name"}
		csr.Status.Conditions = append(csr.Status.Conditions, condition)
	}
}

func issued(csr *request)    { csr.Status.Certificate = []byte("certificate") }
func client(csr *request)    { csr.Spec.SignerName = certificatesv1.KubeAPIServerClientKubeletSignerName }
func otherNode(csr *request) { csr.Spec.Username = "system:node:win-2" }

func token(id string) func(*request) {
	return func(csr *request) {
		csr.Spec.Username = "system:serviceaccount:casement:casement-join"
		csr.Spec.Extra = map[string]certificatesv1.ExtraValue{credentialKey: {id}}
	}
}

func TestARequestThatGetsNoCertificateIsExplained(t *testing.T) {
	approved, denied, failed := is(certificatesv1.CertificateApproved), is(certificatesv1.CertificateDenied), is("Failed")
	for name, c := range map[string]struct {
		requests []*request
		want     string
	}{
		"issued":                  {[]*request{serving(patience, approved, issued)}, ""},
		"just made":               {[]*request{serving(0)}, ""},
		"pending":                 {[]*request{serving(patience)}, "is not approved"},
		"denied by another":       {[]*request{serving(0, denied)}, "serving certificate was denied (Rival): no such name"},
		"failed":                  {[]*request{serving(0, approved, failed)}, "could not be signed (Rival)"},
		"never signed":            {[]*request{serving(patience, approved)}, "nothing in the cluster signs for kubernetes.io/kubelet-serving"},
		"asked again":             {[]*request{serving(patience, denied), serving(0)}, "was denied"},
		"issued since":            {[]*request{serving(patience, denied), serving(0, issued)}, ""},
		"the other kind issued":   {[]*request{serving(patience, denied), serving(0, client, issued)}, "was denied"},
		"left behind":             {[]*request{serving(relevance)}, ""},
		"another node's":          {[]*request{serving(0, denied, otherNode)}, ""},
		"the join's never signed": {[]*request{serving(patience, client, approved, token("JTI=1"))}, "client certificate was approved, but"},
		"another join's":          {[]*request{serving(0, client, denied, token("JTI=2"))}, ""},
	} {
		var r Requests
		for i, csr := range c.requests {
			csr.Name = fmt.Sprint(i)
			Trim(csr)
			r.Record(nil, csr)
		}
		status := &v1alpha1.HostStatus{NodeName: "win", Join: &v1alpha1.JoinCredential{ID: "JTI=1"}}
		if got, _ := r.Fault(status, now); got.Found() != (c.want != "") || !strings.Contains(got.Message, c.want) {
			t.Errorf("%s: got %q, want %q", name, got.Message, c.want)
		}
	}
}

func TestARefusalShowsAfterAMinuteAndGoesWithItsRequest(t *testing.T) {
	var r Requests
	status, csr := &v1alpha1.HostStatus{NodeName: "win"}, serving(0)
	if node := r.Record(nil, csr); node != "win" {
		t.Errorf("the request is of node %q", node)
	}
	r.Answered("win", reason.NameNotOwned.Findingf("not its address"))
	early, at := r.Fault(status, now)
	late, _ := r.Fault(status, at)
	if early.Found() || !strings.Contains(late.Message, "is refused: not its address") {
		t.Errorf("got %q, and at %s %q", early.Message, at, late.Message)
	}
	r.Record(csr, nil)
	if len(r.byRequester)+len(r.objections) > 0 {
		t.Errorf("%v and %v remain", r.byRequester, r.objections)
	}
}
