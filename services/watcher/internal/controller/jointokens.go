package controller

import (
	"context"
	"fmt"

	"github.com/casement-project/casement/services/watcher/internal/jointoken"
)

// reconcileJoinTokens revokes the tokens that no host has a use for.
func (c *Controller) reconcileJoinTokens() {
	secrets := c.Secrets.All()
	wanted := map[Key]write{}
	for _, secret := range jointoken.Spent(secrets, c.Hosts.All()) {
		wanted[Key{KindJoinSecret, secret.Name}] = func(ctx context.Context) error {
			if err := c.Secrets.Delete(ctx, secret); err != nil {
				return fmt.Errorf("delete Secret %s: %w", secret.Name, err)
			}
			return nil
		}
	}
	c.want(joinTokensKey, wanted)
}
