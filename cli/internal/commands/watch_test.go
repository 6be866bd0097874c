package commands

import (
	"errors"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
)

func TestARolloutEndsOnlyOnceThePoolAgreesWithItsHosts(t *testing.T) {
	holds := func(condition string) []metav1.Condition {
		return []metav1.Condition{{Type: condition, Status: metav1.ConditionTrue}}
	}
	halted := v1alpha1.PoolStatus{Revision: "new", Failed: 1, Conditions: holds(v1alpha1.ConditionHalted)}
	upToDate := v1alpha1.PoolStatus{Revision: "new", Conditions: holds(v1alpha1.ConditionUpToDate)}
	failed := v1alpha1.HostStatus{HostID: "id", Revision: "old", Failure: &v1alpha1.Failure{Revision: "new"}}
	skipped := failed
	skipped.SkippedRevision = "new"
	retried := v1alpha1.HostStatus{HostID: "id", Revision: "old"}

	for name, c := range map[string]struct {
		pool  v1alpha1.PoolStatus
		host  v1alpha1.HostStatus
		asked v1alpha1.Action
		want  error
	}{
		"a halt":                             {pool: halted, host: failed, want: errReported},
		"a halt with a skip asked for":       {pool: halted, host: failed, asked: v1alpha1.ActionSkip},
		"a halt whose host was just skipped": {pool: halted, host: skipped},
		"a halt whose host was just retried": {pool: halted, host: retried},
		"complete":                           {pool: upToDate, host: v1alpha1.HostStatus{HostID: "id", Revision: "new"}, want: errDone},
		"complete but for a skipped host":    {pool: upToDate, host: skipped, want: errDone},
		"complete but for an unreached host": {pool: upToDate, want: errDone},
		"complete with a retry asked for":    {pool: upToDate, host: skipped, asked: v1alpha1.ActionRetry},
		"complete, but just retried":         {pool: upToDate, host: retried},
	} {
		h := &v1alpha1.WindowsHost{Status: c.host}
		if c.asked != "" {
			h.Annotations = map[string]string{string(c.asked): "now"}
		}
		if got := rolloutEnd(&v1alpha1.WindowsPool{Status: c.pool}, []*v1alpha1.WindowsHost{h}); !errors.Is(got, c.want) {
			t.Errorf("%s ends with %v, want %v", name, got, c.want)
		}
	}
}
