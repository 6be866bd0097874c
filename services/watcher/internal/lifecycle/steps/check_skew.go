package steps

import (
	"time"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
	"github.com/casement-project/casement/services/watcher/internal/pools"
)

// CheckSkew compares the kubelet's version with the API server's. A kubelet from a URL or from WMCO's payload tells it only by running.
var CheckSkew = Step{Name: v1alpha1.StepCheckSkew, Activity: "checking the kubelet's version", Run: checkSkew}

func checkSkew(v *hostview.View) Result {
	// A node that joins again, or is reconfigured, gets back the revision that it has served with. The pool tells of that one.
	if v.Node == nil || v.Status.Task.Revision == v.Status.Revision {
		return done()
	}
	if v.In(v1alpha1.TaskUpgrade) && !statusIsFromThisKubelet(v) && !v.Overdue() {
		return Result{}
	}
	if skew := pools.Skew(v.Node.Status.NodeInfo.KubeletVersion, v.ServerVersion); skew.Found() {
		return Result{}.failing(skew)
	}
	return done()
}

// statusIsFromThisKubelet is false while the Node may still show the version of the kubelet before.
func statusIsFromThisKubelet(v *hostview.View) bool {
	started := v.Status.Facts.KubeletStarted
	return started == nil || !nodes.ReadyCondition(v.Node).LastHeartbeatTime.Time.Before(started.Truncate(time.Second))
}
