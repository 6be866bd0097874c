package pools

import "github.com/casement-project/casement/api/v1alpha1/reason"

// Admission is the API server's answer to a dry run of a pool's test pod. The zero value holds nothing up.
// Without a yes, no node is drained but for its removal, and no new host is touched.
type Admission struct {
	// Pending is true while there is no recent answer. One is fetched when a host is about to start.
	Pending bool
	Refusal reason.Finding
}

// Granted reports whether the cluster would admit the pod.
func (a Admission) Granted() bool { return !a.Pending && !a.Refusal.Found() }
