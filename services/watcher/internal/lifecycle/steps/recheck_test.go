package steps

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

func TestRecheck(t *testing.T) {
	check(t, Recheck, table{
		"at first":                  {given(soaking), "run Probe"},
		"late, but not yet asked":   {given(soaking, overdue), "run Probe"},
		"the same kubelet":          {given(soaking, succeeded(v1alpha1.VerbProbe)), "done"},
		"another kubelet":           {given(soaking, succeeded(v1alpha1.VerbProbe), restarted), "repeat"},
		"unhealthy":                 {given(soaking, succeeded(v1alpha1.VerbProbe), unhealthy), "repeat"},
		"silent until the deadline": {given(soaking, overdue, failed(v1alpha1.VerbProbe, reason.Unreachable, 1)), "fail Unreachable"},
		"no soak":                   {given(noSoak), "done"},
	})
}

func restarted(v *hostview.View) { v.Status.Facts.KubeletStarted = new(metav1.NewMicroTime(now)) }
