// Package labtest runs tests against a lab. A control plane is slow to start,
// so most tests share one lab, each with a pool and hosts of its own:
//
//	func TestMain(m *testing.M) { labtest.Main(m, lab.Options{}) }
//
//	func TestSomething(t *testing.T) {
//		e := labtest.Shared(t)
//		hosts := e.Join(2)
//	}
package labtest

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/lab"
)

// keepVariable, if set, leaves each lab's directory behind.
const keepVariable = "CASEMENT_LAB_KEEP"

var (
	sharedOptions lab.Options
	shared        *lab.Lab
	startShared   = sync.OnceValue(func() (err error) {
		shared, err = start(context.Background(), sharedOptions)
		return err
	})
	// turns is held shared by each test of the shared lab, and alone by Exclusive.
	turns sync.RWMutex
	// ownLabs bounds the labs that run beside the shared one: each takes half a gigabyte.
	ownLabs = make(chan struct{}, 2)
	pools   atomic.Int32
)

// Main runs a package's tests. The options are the shared lab's, which starts
// when a test first asks for it. Their Kind is every lab's.
func Main(m *testing.M, options lab.Options) {
	if options.Kind == lab.Wine {
		if err := lab.IsolateForWine(context.Background()); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
	klog.SetLogger(logr.Discard())
	ctrllog.SetLogger(logr.Discard())
	// These tests mostly wait, so more can run than there are cores. A -parallel flag still wins.
	_ = flag.Set("test.parallel", strconv.Itoa(map[bool]int{false: 12, true: 3}[options.Kind == lab.Wine]))
	sharedOptions = options
	code := m.Run()
	if shared != nil {
		shared.Stop()
	}
	os.Exit(code)
}

func start(ctx context.Context, options lab.Options) (_ *lab.Lab, err error) {
	if os.Getenv(keepVariable) != "" {
		if options.Dir, err = os.MkdirTemp("", "casement-lab-"); err != nil {
			return nil, err
		}
		fmt.Fprintln(os.Stderr, "Keeping a lab's files in", options.Dir)
	}
	return lab.Start(ctx, options)
}

// Shared marks the test as parallel and gives it a pool in the shared lab. It
// must touch only its own pool, hosts and entries.
func Shared(t *testing.T) *Env {
	t.Helper()
	t.Parallel()
	turns.RLock()
	t.Cleanup(turns.RUnlock)
	return useShared(t)
}

// Exclusive gives the test the shared lab while no other test uses it. It may
// restart services or NATS, or delete the ConfigMap, but must leave the lab working.
func Exclusive(t *testing.T) *Env {
	t.Helper()
	turns.Lock()
	t.Cleanup(turns.Unlock)
	return useShared(t)
}

func useShared(t *testing.T) *Env {
	t.Helper()
	if err := startShared(); err != nil {
		t.Fatal(err)
	}
	e := newEnv(t, shared, fmt.Sprintf("pool-%d", pools.Add(1)))
	t.Cleanup(e.leave)
	t.Cleanup(e.report)
	// The removal guard counts over all pools, so it would add up the removals of unrelated tests.
	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Removal.MaxPercent = new(int32(100)) })
	return e
}

// Own marks the test as parallel and starts a lab for it alone. Its pool
// is the default one.
func Own(t *testing.T, options lab.Options) *Env {
	t.Helper()
	t.Parallel()
	ownLabs <- struct{}{}
	t.Cleanup(func() { <-ownLabs })
	options.Kind = sharedOptions.Kind
	l, err := start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.Stop)
	e := newEnv(t, l, v1alpha1.DefaultPool)
	t.Cleanup(e.report)
	return e
}
