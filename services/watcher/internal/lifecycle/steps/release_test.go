package steps

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

func TestRelease(t *testing.T) {
	check(t, Release, table{
		"still cordoned":            {given(cordonedByUs), "wait"},
		"an administrator's cordon": {nil, "done"},
	})
}

func TestReleaseNewHost(t *testing.T) {
	check(t, ReleaseNewHost, table{
		"still tainted":              {given(joining), "wait"},
		"tainted in an invalid pool": {given(joining, invalidPool), "wait PoolInvalid"},
		"in service":                 {nil, "done"},
		"its certificate is unknown": {given(func(v *hostview.View) { v.Status.Facts.CertificateExpires = nil }), "run Probe"},
		"the Node was deleted":       {given(noNode), "repeat"},
	})
}

func cordonedByUs(v *hostview.View) {
	v.Node.Annotations = map[string]string{v1alpha1.NodeAnnotationCordoned: "Upgrade"}
}
func joining(v *hostview.View) { v.Node.Spec.Taints = []corev1.Taint{{Key: v1alpha1.NodeTaintJoining}} }

func TestAnUpgradeRecordsItsRevisionAndARollbackKeepsTheFailure(t *testing.T) {
	failedBefore := func(v *hostview.View) { v.Status.Failure = &v1alpha1.Failure{Revision: "new"} }
	if s := entered(Release, failedBefore); s.Revision != "new" || s.UpgradedAt == nil || s.Failure != nil {
		t.Errorf("after an upgrade: %+v", s)
	}
	if s := entered(Release, failedBefore, inTask(v1alpha1.TaskRollback)); s.Revision != "old" || s.UpgradedAt != nil || s.Failure == nil {
		t.Errorf("after a rollback: %+v", s)
	}
}
