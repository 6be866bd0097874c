package steps

import (
	"testing"
	"time"

	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

func TestSoak(t *testing.T) {
	check(t, Soak, table{
		"begun":                         {given(soaking, leaseRenewedAgain), "wait"},
		"over":                          {given(soaking, leaseRenewedAgain, after(time.Minute)), "done"},
		"over, with no renewal":         {given(soaking, after(time.Minute)), "wait"},
		"no renewal until the deadline": {given(soaking, overdue), "fail NodeNotReady"},
		"the node goes down":            {given(soaking, nodeGoesDown), "repeat"},
		"turned off":                    {given(soaking, noSoak), "done"},
	})
}

func nodeGoesDown(v *hostview.View)      { v.Node.Status.Conditions = nil }
func soaking(v *hostview.View)           { beginSoak(v, v.Status) }
func leaseRenewedAgain(v *hostview.View) { v.Lease = now.Add(time.Second) }
