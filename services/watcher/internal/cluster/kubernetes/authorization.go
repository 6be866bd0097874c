package kubernetes

import (
	"context"
	"fmt"

	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/casement-project/casement/internal/plan"
)

// readAuthorization asks whether a user whom nobody has granted anything may read every Secret. After one no, it asks no more.
func (f *flavor) readAuthorization(ctx context.Context, c *plan.Cluster) error {
	if f.authorizes {
		return nil
	}
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               "casement:nobody",
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "list", Resource: "secrets"},
	}}
	if err := f.Client.Create(ctx, review); err != nil {
		return fmt.Errorf("ask whether the API server authorizes requests: %w", err)
	}
	c.AllowsEveryone = review.Status.Allowed
	f.authorizes = !review.Status.Allowed
	return nil
}
