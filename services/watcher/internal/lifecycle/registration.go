package lifecycle

import (
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

// recordRegistration counts the Nodes that a join has lost, so that starting over and over gets a reason.
func recordRegistration(v *hostview.View, s *v1alpha1.HostStatus) {
	if !v.In(v1alpha1.TaskJoin) {
		s.Registration = nil
		return
	}
	var seen v1alpha1.Registration
	if s.Registration != nil {
		seen = *s.Registration
	}
	uid := ""
	if v.Node != nil {
		uid = string(v.Node.UID)
	}
	if uid == seen.NodeUID {
		return
	}
	if seen.NodeUID != "" {
		seen.Deletions++
	}
	seen.NodeUID = uid
	s.Registration = &seen
}
