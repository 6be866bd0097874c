package verbs

import "context"

func (c *call) secure(ctx context.Context) error {
	if err := validatePlan(c.request.GetPlan()); err != nil {
		return err
	}
	return c.migration.Secure(ctx, c.request)
}

func (c *call) finish(ctx context.Context) error { return c.migration.Finish(ctx) }

func (c *call) revert(ctx context.Context) error { return c.migration.Revert(ctx) }
