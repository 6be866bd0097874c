// Package cluster reads what hosts need to know about the cluster, and keeps it current. Each flavour has a directory below this one.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/internal/plan"
)

// Flavor reads one kind of cluster. It may remember its earlier readings, and is used by one goroutine.
type Flavor interface {
	// Detect reports whether the cluster is of this kind.
	Detect(ctx context.Context) (bool, error)
	// Read completes c, which has the cluster's ID and version already.
	Read(ctx context.Context, c *plan.Cluster) error
	// Watches lists what Read reads and a tracker should follow. The rest is read again every 15 s.
	Watches() []Watch
}

// Reader reads the cluster, with no cache.
type Reader struct {
	API
	// Flavors are tried in order, so the most general goes last.
	Flavors []func(API) Flavor
}

// Read fills a plan.Cluster once.
func (r *Reader) Read(ctx context.Context) (plan.Cluster, error) {
	return r.newSession().read(ctx)
}

// session is a series of readings.
type session struct {
	API
	watched *watchedClient
	// flavor is nil until one is detected, and better holds those that come before it.
	flavor Flavor
	better []Flavor
}

func (r *Reader) newSession() *session {
	s := &session{API: r.API, watched: &watchedClient{WithWatch: r.Client}}
	s.Client = s.watched
	for _, newFlavor := range r.Flavors {
		s.better = append(s.better, newFlavor(s.API))
	}
	return s
}

func (s *session) read(ctx context.Context) (plan.Cluster, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	var system corev1.Namespace
	if err := s.Client.Get(ctx, client.ObjectKey{Name: "kube-system"}, &system); err != nil {
		return plan.Cluster{}, fmt.Errorf("read the cluster's identity: %w", err)
	}
	version, err := s.Discovery.ServerVersionWithContext(ctx)
	if err != nil {
		return plan.Cluster{}, fmt.Errorf("read the API server's version: %w", err)
	}
	if err := s.detect(ctx); err != nil {
		return plan.Cluster{}, err
	}
	c := plan.Cluster{ID: string(system.UID), Version: version.GitVersion, OwnSecrets: s.Settings.OwnSecrets}
	s.watched.skipped = nil
	err = s.flavor.Read(ctx, &c)
	c.Held = append(c.Held, s.watched.skipped...)
	cleanCAs(&c)
	return c, err
}

// detect never goes back to a more general flavour: a cluster whose API falters must not be taken for another kind.
func (s *session) detect(ctx context.Context) error {
	for i, flavor := range s.better {
		found, err := flavor.Detect(ctx)
		if err != nil {
			return err
		}
		if found {
			s.flavor = flavor
			s.better = s.better[:i]
			return nil
		}
	}
	if s.flavor == nil {
		return errors.New("the cluster is of no known flavour")
	}
	return nil
}
