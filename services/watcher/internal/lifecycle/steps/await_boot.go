package steps

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

// AwaitBoot waits until a drained host answers from a new boot.
var AwaitBoot = Step{
	Name: v1alpha1.StepAwaitBoot, Activity: "waiting for the host to boot", Cordon: onceContacted, Enter: delayFirstProbe, Run: awaitBoot,
}

// AwaitBootOfNewHost then has the host staged again, since Windows may need another reboot.
var AwaitBootOfNewHost = Step{
	Name: v1alpha1.StepAwaitBoot, Activity: "waiting for the host to boot", Enter: delayFirstProbe, Run: awaitBootOfNewHost,
}

// rebootPatience is how long the old boot may still answer before the request is taken to have been lost.
const rebootPatience = 20 * time.Second

func delayFirstProbe(v *hostview.View, s *v1alpha1.HostStatus) {
	s.NextOperationAt = new(metav1.NewMicroTime(v.Now.Add(v.PollInterval())))
}

func awaitBoot(v *hostview.View) Result {
	switch {
	case v.Status.Task.Reboots == 0:
		return done()
	case !v.AwaitsBoot():
		return done().recording(rebootIsOver)
	case requestWasLost(v):
		return onDrainedNode(v, run(v, v1alpha1.VerbReboot))
	}
	return countTimeout(v, pollForBoot(v))
}

func awaitBootOfNewHost(v *hostview.View) Result {
	switch {
	case !v.AwaitsBoot() && stagingNeedsReboot(v.Status):
		return repeat().recording(rebootIsOver)
	case !v.AwaitsBoot():
		return done()
	case requestWasLost(v):
		return run(v, v1alpha1.VerbReboot)
	}
	return pollForBoot(v)
}

func rebootIsOver(s *v1alpha1.HostStatus) { s.StagedNeedsReboot = false }

// requestWasLost is true from when the old boot answers too late until the new request has ended.
func requestWasLost(v *hostview.View) bool {
	answersLate := v.Succeeded == v1alpha1.VerbProbe && v.Now.Sub(v.Status.Task.StepStartedAt.Time) > rebootPatience
	return answersLate && !v.Overdue() || v.Running(v1alpha1.VerbReboot)
}

func pollForBoot(v *hostview.View) Result {
	switch r := poll(v); {
	case v.Overdue():
		return r.noting(rebootTimeout(v))
	case v.Succeeded == v1alpha1.VerbReboot:
		return r.recording(func(s *v1alpha1.HostStatus) { s.Task.StepStartedAt = metav1.NewMicroTime(v.Now) })
	default:
		return r
	}
}
