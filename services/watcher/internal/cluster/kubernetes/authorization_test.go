package kubernetes

import (
	"context"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/services/watcher/internal/cluster"
)

type reviewer struct {
	client.WithWatch
	allows  bool
	reviews int
}

func (r *reviewer) Create(_ context.Context, review client.Object, _ ...client.CreateOption) error {
	r.reviews++
	review.(*authorizationv1.SubjectAccessReview).Status.Allowed = r.allows
	return nil
}

func TestAnOpenAPIServerIsAskedAgainUntilItRefuses(t *testing.T) {
	api := new(reviewer)
	f := &flavor{API: cluster.API{Client: api}}
	for i, allows := range []bool{true, true, false, false} {
		api.allows = allows
		var c plan.Cluster
		if err := f.readAuthorization(t.Context(), &c); err != nil || c.AllowsEveryone != allows {
			t.Errorf("reading %d: got %t and %v", i, c.AllowsEveryone, err)
		}
	}
	if api.reviews != 3 {
		t.Errorf("asked %d times", api.reviews)
	}
}
