package steps

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestVerify(t *testing.T) {
	check(t, Verify, table{
		"healthy":                      {nil, "done"},
		"unhealthy":                    {given(unhealthy), "run Probe"},
		"on another revision":          {given(onOldRevision), "run Probe"},
		"the Lease is awaited":         {given(staleLease), "wait"},
		"the Lease is slow":            {given(staleLease, after(time.Minute)), "run Probe"},
		"the Node is not Ready":        {given(nodeIs(corev1.ConditionFalse)), "wait"},
		"unhealthy until the deadline": {given(unhealthy, overdue), "fail ServiceFailed"},
		"not Ready until the deadline": {given(nodeIs(corev1.ConditionFalse), overdue), "fail NodeNotReady"},
		"never through the soak":       {given(soaking, overdue), "fail NodeNotReady"},
	})
}

func TestVerifyNewHost(t *testing.T) {
	check(t, VerifyNewHost, table{
		"healthy":                   {nil, "done"},
		"the Node is not Ready":     {given(nodeIs(corev1.ConditionFalse)), "wait"},
		"not Ready for long":        {given(nodeIs(corev1.ConditionFalse), overdue), "wait NodeNotReady"},
		"a service is yet to start": {given(unhealthy), "run Probe"},
		"the Node was deleted":      {given(noNode), "repeat"},
	})
}
