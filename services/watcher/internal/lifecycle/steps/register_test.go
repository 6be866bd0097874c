package steps

import (
	"testing"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

func TestRegister(t *testing.T) {
	check(t, Register, table{
		"no Node yet":              {given(noNode), "wait"},
		"an older kubelet's Lease": {given(staleLease), "wait"},
		"registered":               {nil, "done"},
		"out of time":              {given(noNode, overdue), "repeat"},
	})
}

func TestTheJoinTokenIsRevokedWhicheverWayRegistrationEnds(t *testing.T) {
	withToken := func(v *hostview.View) { v.Status.Join = &v1alpha1.JoinCredential{} }
	if recorded(Register, withToken).Join != nil || recorded(Register, withToken, noNode, overdue).Join != nil {
		t.Error("the token stays")
	}
	if recorded(Register, withToken, noNode).Join == nil {
		t.Error("the token is revoked before it is used")
	}
}

func TestARegistrationThatTimesOutNamesItsCause(t *testing.T) {
	for want, cause := range map[reason.Code]change{
		reason.NodeNotRegistered:    noNode,
		reason.CertificateNotIssued: func(v *hostview.View) { v.CertificateFault.Code = reason.CertificateNotIssued },
		reason.NodeDeleted:          func(v *hostview.View) { v.Status.Registration = &v1alpha1.Registration{Deletions: 1} },
	} {
		if got := recorded(Register, noNode, overdue, cause).Deferred.Reason; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
