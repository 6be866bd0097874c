package connect

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/utils/ptr"

	"github.com/casement-project/casement/internal/operate"
)

// handover allows for a change of leader, and for this machine's clock being ahead.
const handover = time.Minute

// staleness says why hosts' and pools' status may be old, or nothing. Only the leading watcher writes status,
// and an answer does not prove that there is one, nor silence that there is none. Its Lease does.
func (k *cluster) staleness(ctx context.Context, namespace string, answers bool) string {
	ctx, cancel := context.WithTimeout(ctx, routePatience)
	defer cancel()
	lease, err := k.client.CoordinationV1().Leases(namespace).Get(ctx, operate.Lease, metav1.GetOptions{})
	if err != nil {
		return judgeLease(coordinationv1.LeaseSpec{}, answers, time.Now())
	}
	return judgeLease(lease.Spec, answers, time.Now())
}

// judgeLease takes an empty Lease for one that cannot be read.
func judgeLease(lease coordinationv1.LeaseSpec, answers bool, now time.Time) string {
	if lease.RenewTime == nil {
		if answers {
			return ""
		}
		return "no watcher answers, so status may be out of date"
	}
	age := max(now.Sub(lease.RenewTime.Time), 0)
	term := time.Duration(ptr.Deref(lease.LeaseDurationSeconds, 0)) * time.Second
	held := ptr.Deref(lease.HolderIdentity, "") != ""
	if held && age < term || answers && age < term+handover {
		return ""
	}
	return fmt.Sprintf("no watcher has been at work for %s, so status may be out of date", duration.HumanDuration(age))
}
