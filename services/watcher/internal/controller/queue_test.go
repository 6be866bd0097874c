package controller

import (
	"context"
	"strconv"
	"testing"
	"testing/synctest"
	"time"
)

func TestWritesThatHangHoldNoWorkerForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		q := newQueues()
		defer q.shutDown()
		defer cancel()
		for i := range workers {
			q.Add(Key{KindHost, strconv.Itoa(i)})
		}
		healthy := Key{KindHost, "healthy"}
		q.Add(healthy)
		q.Add(fleetKey)

		began, done := time.Now(), make(chan Key, 2)
		go q.run(ctx, func(ctx context.Context, key Key) {
			if key != healthy && key != fleetKey {
				<-ctx.Done()
				return
			}
			done <- key
		})
		if key := <-done; key != fleetKey || time.Since(began) > 0 {
			t.Errorf("%v came first, after %s", key, time.Since(began))
		}
		if <-done; time.Since(began) != workerPatience {
			t.Errorf("the healthy host waited for %s", time.Since(began))
		}
	})
}
