package steps

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

func TestCheckSkew(t *testing.T) {
	kubelet := func(version string) change {
		return func(v *hostview.View) { v.Node.Status.NodeInfo.KubeletVersion, v.ServerVersion = version, "v1.34.3" }
	}
	oldStatus := func(v *hostview.View) {
		v.Node.Status.Conditions[0].LastHeartbeatTime = metav1.NewTime(now.Add(-time.Minute))
	}
	served := func(v *hostview.View) { v.Status.Revision = "new" }
	check(t, CheckSkew, table{
		"a later patch":             {given(kubelet("v1.34.9+4cb5838")), "done"},
		"three behind":              {given(kubelet("v1.31.0")), "done"},
		"no version":                {given(kubelet("")), "done"},
		"four behind":               {given(kubelet("v1.30.14")), "fail KubeletVersionSkew"},
		"ahead":                     {given(kubelet("v1.35.0+4cb5838")), "fail KubeletVersionSkew"},
		"the last kubelet's status": {given(kubelet("v1.34.0"), oldStatus), "wait"},
		"a reconfigured node":       {given(kubelet("v1.30.14"), served), "done"},
		"no newer status in time":   {given(kubelet("v1.30.14"), oldStatus, overdue), "fail KubeletVersionSkew"},
		"a first join":              {given(kubelet("v1.35.0"), inTask(v1alpha1.TaskJoin)), "fail KubeletVersionSkew"},
		"a node that joins again":   {given(kubelet("v1.30.14"), inTask(v1alpha1.TaskJoin), served), "done"},
	})
}
