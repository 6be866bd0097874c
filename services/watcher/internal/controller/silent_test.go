package controller

import (
	"strconv"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/lifecycle"
)

func TestManySilentHostsTakeTurnsAndAFewDoNot(t *testing.T) {
	var retries silentRetries
	now := time.Now()
	for i := range silentRetryBurst {
		if at := retries.turn(strconv.Itoa(i), now); !at.Equal(now) {
			t.Fatalf("host %d waits %s", i, at.Sub(now))
		}
	}
	for i := range 10*silentRetriesPerSecond - 1 {
		retries.turn("more-"+strconv.Itoa(i), now)
	}
	at := retries.turn("last", now)
	if wait := at.Sub(now).Round(time.Second); wait != 10*time.Second {
		t.Errorf("the last host waits %s", wait)
	}
	if !retries.turn("last", now.Add(time.Second)).Equal(at) || retries.turn("last", at).After(at) {
		t.Error("the last host has lost its place")
	}
}

func TestOnlyAPlainRetryWaitsItsTurn(t *testing.T) {
	type change func(*v1alpha1.HostStatus, *lifecycle.Decision)
	now := time.Now()
	for name, c := range map[string]struct {
		change change
		waits  bool
	}{
		"it has never answered":   {func(*v1alpha1.HostStatus, *lifecycle.Decision) {}, true},
		"it answered until now":   {func(s *v1alpha1.HostStatus, _ *lifecycle.Decision) { s.HostID = "id" }, false},
		"it refused the key":      {func(s *v1alpha1.HostStatus, _ *lifecycle.Decision) { s.Retry.Reason = reason.KeyRefused }, false},
		"its back-off was ended":  {func(s *v1alpha1.HostStatus, _ *lifecycle.Decision) { s.Retry.At.Time = now.Add(time.Minute) }, false},
		"its entry was corrected": {func(_ *v1alpha1.HostStatus, d *lifecycle.Decision) { d.Status.ObservedGeneration++ }, false},
		"it is deleted":           {func(_ *v1alpha1.HostStatus, d *lifecycle.Decision) { d.Delete = true }, false},
	} {
		h := new(v1alpha1.WindowsHost)
		h.Status.Retry = &v1alpha1.Retry{Reason: reason.Unreachable, Attempts: 1, At: metav1.NewMicroTime(now)}
		d := lifecycle.Decision{Status: v1alpha1.HostStatus{Operation: &v1alpha1.Operation{Verb: v1alpha1.VerbProbe}}}
		if c.change(&h.Status, &d); onlyRetriesSilentHost(h, d, now) != c.waits {
			t.Errorf("%s: waits is not %t", name, c.waits)
		}
	}
}
