package direct

import (
	"context"
	"errors"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/cache/cachetest"
)

// crd answers the read that confirms a deletion.
type crd struct {
	client.Reader
	deleted *metav1.Time
	err     error
}

func (c crd) Get(_ context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	into.SetDeletionTimestamp(c.deleted)
	return c.err
}

func TestOnlyAHostThatWasDeletedByItselfIsRemoved(t *testing.T) {
	now, held := new(metav1.Now()), []string{v1alpha1.Finalizer}
	listed := map[string]string{v1alpha1.LabelSource: v1alpha1.SourceConfigMap}
	deleted := metav1.ObjectMeta{Finalizers: held, DeletionTimestamp: now}
	for name, c := range map[string]struct {
		host                      metav1.ObjectMeta
		crd                       crd
		removed, holds, unsettled bool
	}{
		"a new host":             {holds: true},
		"an entry's":             {host: metav1.ObjectMeta{Labels: listed, Finalizers: held}},
		"an entry's, deleted":    {host: metav1.ObjectMeta{Labels: listed, Finalizers: held, DeletionTimestamp: now}},
		"deleted":                {host: deleted, removed: true, holds: true},
		"deleted with the CRD":   {host: deleted, crd: crd{deleted: now}},
		"the CRD cannot be read": {host: deleted, crd: crd{err: errors.New("down")}, holds: true, unsettled: true},
		"held only by another":   {host: metav1.ObjectMeta{DeletionTimestamp: now}},
	} {
		c.host.Name, c.host.UID = "win", "uid"
		hosts := cachetest.New(&v1alpha1.WindowsHost{ObjectMeta: c.host})
		report, err := (&Source{Client: c.crd, Hosts: hosts}).Sync(t.Context(), time.Now())
		for _, change := range report.Changes {
			err = errors.Join(err, change.Apply(t.Context(), hosts))
		}
		removed, holds := report.Deleted["uid"], len(hosts.Get("win").Finalizers) > 0
		if removed != c.removed || holds != c.holds || report.Unsettled != c.unsettled || (err != nil) != c.unsettled {
			t.Errorf("%s: removed is %t, the finalizer %t, unsettled %t and the error %v", name, removed, holds, report.Unsettled, err)
		}
	}
}
