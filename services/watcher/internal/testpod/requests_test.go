package testpod

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestACallBacksOffWhileWantedAndIsForgottenAfterwards(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		made, refusal := 0, errors.New("refused")
		r := newRequests(func() {})
		calls := map[string]call{"key": {repeat: time.Hour, do: func(context.Context) error {
			made++
			return refusal
		}}}
		want := func() time.Time {
			r.want(t.Context(), calls, time.Now())
			synctest.Wait()
			return r.want(t.Context(), calls, time.Now())
		}

		for range 10 {
			time.Sleep(time.Until(want()))
		}
		if pause := time.Until(want()); made != 11 || pause != maxBackoff {
			t.Errorf("after %d calls the pause is %s", made, pause)
		}
		if answered, err := r.answer("key"); !answered || !errors.Is(err, refusal) {
			t.Errorf("the answer is %t, %v", answered, err)
		}

		refusal = nil
		time.Sleep(maxBackoff)
		if pause := time.Until(want()); pause != time.Hour {
			t.Errorf("after a success the pause is %s", pause)
		}
		r.want(t.Context(), nil, time.Now())
		if answered, _ := r.answer("key"); answered {
			t.Error("an old answer outlasts the need for it")
		}
	})
}
