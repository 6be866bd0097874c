package apply

import (
	"github.com/casement-project/casement/agent/internal/state"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// Enroll stores the identity on a new host, once it is clear that nothing stands in the plan's way.
func (a *Applier) Enroll(request *casementv1.AgentRequest, checkConflicts func() error) error {
	if a.State != nil {
		return checkConflicts()
	}
	a.State = a.newState(request)
	if err := checkConflicts(); err != nil {
		return err
	}
	if err := a.makeHome(); err != nil {
		return err
	}
	return a.Save()
}

func (a *Applier) newState(request *casementv1.AgentRequest) *state.State {
	target := request.GetTarget()
	return &state.State{
		HostID: target.GetHostId(), ClusterID: target.GetClusterId(), SMBIOSUUID: a.Info.SMBIOSUUID, Sequence: request.GetSequence(),
	}
}
