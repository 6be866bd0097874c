package commands

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/cli/internal/connect"
	"github.com/casement-project/casement/internal/operate"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// errDone ends a watch that has seen what it waited for.
var errDone = errors.New("done")

// persist runs use again whenever its stream breaks. Only the first failure to connect is final.
func (g *globals) persist(cmd *cobra.Command, a access, warn func(string, ...any), use func(context.Context, *connect.Client) error) error {
	ctx, said := cmd.Context(), ""
	say := func(news string) {
		if news != said {
			warn("%s", news)
		}
		said = news
	}
	for first := true; ; first = false {
		c, err := g.open(cmd, a)
		if err != nil && first {
			return err
		}
		if err == nil {
			if news := caveat(c); news != "" {
				say(news)
			}
			err = use(ctx, c)
			c.Close()
			if code := status.Code(err); ctx.Err() == nil && code != codes.Aborted && code != codes.Unavailable {
				return err
			}
		}
		if ctx.Err() == nil && status.Code(err) != codes.Aborted {
			say("connecting again: " + status.Convert(err).Message())
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Second):
		}
	}
}

// fleet caches hosts and pools for as long as one pair of streams lasts.
type fleet struct {
	// changed is called for each host once all have arrived, and then at each change. A host that is gone is nil.
	changed func(name string, h *v1alpha1.WindowsHost) error
	// tick is called several times a second, once all have arrived.
	tick func(*fleet) error

	mu     sync.Mutex
	hosts  map[string]*v1alpha1.WindowsHost
	pools  map[string]*v1alpha1.WindowsPool
	synced int
}

func (f *fleet) sortedHosts(keep func(*v1alpha1.WindowsHost) bool) []*v1alpha1.WindowsHost {
	hosts := slices.DeleteFunc(slices.Collect(maps.Values(f.hosts)), func(h *v1alpha1.WindowsHost) bool { return !keep(h) })
	slices.SortFunc(hosts, func(a, b *v1alpha1.WindowsHost) int { return strings.Compare(a.Name, b.Name) })
	return hosts
}

// follow ends with the first error of a stream or a callback. No two callbacks run at once.
func (f *fleet) follow(ctx context.Context, c *connect.Client, labels string) error {
	f.pools, f.synced = map[string]*v1alpha1.WindowsPool{}, 0
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return f.followHosts(ctx, c, labels) })
	group.Go(func() error { return f.followPools(ctx, c) })
	group.Go(func() (err error) {
		ticker := time.NewTicker(200 * time.Millisecond)
		defer ticker.Stop()
		for err == nil {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-ticker.C:
			}
			f.mu.Lock()
			if f.synced == 2 {
				err = f.tick(f)
			}
			f.mu.Unlock()
		}
		return err
	})
	return group.Wait()
}

func (f *fleet) followHosts(ctx context.Context, c *connect.Client, labels string) error {
	stream, err := c.WatchHosts(ctx, &casementv1.WatchHostsRequest{Selector: labels, Full: true})
	for arrived := map[string]*v1alpha1.WindowsHost{}; err == nil; {
		var next *casementv1.WatchHostsResponse
		if next, err = stream.Recv(); err != nil {
			break
		}
		var h *v1alpha1.WindowsHost
		if !next.GetSynced() && !next.GetDeleted() {
			if h, err = operate.Decode[v1alpha1.WindowsHost](next.GetHost().GetObject()); err != nil {
				break
			}
		}
		f.mu.Lock()
		switch name := next.GetHost().GetName(); {
		case next.GetSynced():
			err, arrived = f.replaceHosts(arrived), nil
		case arrived != nil:
			arrived[name] = h
		default:
			err = f.setHost(name, h)
		}
		f.mu.Unlock()
	}
	return err
}

// replaceHosts also tells of the hosts that went while there was no stream.
func (f *fleet) replaceHosts(hosts map[string]*v1alpha1.WindowsHost) error {
	if f.synced++; f.hosts == nil {
		f.hosts = map[string]*v1alpha1.WindowsHost{}
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(hosts)), maps.Keys(f.hosts))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if err := f.setHost(name, hosts[name]); err != nil {
			return err
		}
	}
	return nil
}

func (f *fleet) setHost(name string, h *v1alpha1.WindowsHost) error {
	if f.hosts[name] = h; h == nil {
		delete(f.hosts, name)
	}
	return f.changed(name, h)
}

func (f *fleet) followPools(ctx context.Context, c *connect.Client) error {
	stream, err := c.WatchPools(ctx, &casementv1.WatchPoolsRequest{Full: true})
	for err == nil {
		var next *casementv1.WatchPoolsResponse
		if next, err = stream.Recv(); err != nil {
			break
		}
		f.mu.Lock()
		switch name := next.GetPool().GetName(); {
		case next.GetSynced():
			f.synced++
		case next.GetDeleted():
			delete(f.pools, name)
		default:
			var p *v1alpha1.WindowsPool
			if p, err = operate.Decode[v1alpha1.WindowsPool](next.GetPool().GetObject()); err == nil {
				f.pools[name] = p
			}
		}
		f.mu.Unlock()
	}
	return err
}
