package hostview

import "github.com/casement-project/casement/internal/podcheck"

// PodChecks is what is seen of the pods that must run before a node is put in service.
// It is gathered only for a host whose stored status is at that step.
type PodChecks struct {
	// Known is false until the pods and DaemonSets have been listed.
	Known bool
	// DaemonSets describes each HostProcess DaemonSet that lacks a pod that is Ready since this boot.
	DaemonSets []string
	// Name is the test pod that State and Refusal are about.
	Name string
	podcheck.State
	// Refusal says why that pod could not be created.
	Refusal string
}
