package connect

import (
	"context"
	"fmt"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/internal/install"
	"github.com/casement-project/casement/internal/operate"
)

// tokenLife is the shortest that Kubernetes grants.
const tokenLife = 10 * time.Minute

// caller puts a token on each call.
type caller struct {
	// user is who borrowed the token, and renew borrows another. Both are unset for a token that was given.
	user  string
	renew func(context.Context) (string, error)

	mu     sync.Mutex
	token  string
	issued time.Time
}

func (c *caller) RequireTransportSecurity() bool { return true }

func (c *caller) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.renew != nil && time.Since(c.issued) > tokenLife/2 {
		token, err := c.renew(ctx)
		if err != nil {
			return nil, err
		}
		c.token, c.issued = token, time.Now().Round(0) // By the wall clock, which runs on while a laptop sleeps.
	}
	return map[string]string{"authorization": "Bearer " + c.token, operate.UserHeader: c.user}, nil
}

// borrow gets a token that is good only for the admin API, so that the user's own never reaches the watcher.
func (k *cluster) borrow(ctx context.Context, namespace, role string) (*caller, error) {
	account := install.AccountName(role)
	c := &caller{renew: func(ctx context.Context) (string, error) {
		request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
			Audiences: []string{operate.Audience}, ExpirationSeconds: new(int64(tokenLife.Seconds())),
		}}
		request, err := k.client.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, account, request, metav1.CreateOptions{})
		if err != nil {
			return "", err
		}
		return request.Status.Token, nil
	}}
	if role == operate.Admin {
		c.user = k.whoAmI(ctx)
	}
	_, err := c.GetRequestMetadata(ctx)
	switch {
	case apierrors.IsForbidden(err):
		return nil, fmt.Errorf("%s does not have the role %s in namespace %s", k.whoAmI(ctx), account, namespace)
	case err != nil:
		return nil, fmt.Errorf("get a token for %s/%s: %w", namespace, account, err)
	}
	return c, nil
}
