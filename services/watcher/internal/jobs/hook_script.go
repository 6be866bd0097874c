package jobs

import (
	"fmt"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/watcher/internal/pools"
)

// hookScriptRequest asks for the run of the hook that the host waits for.
func hookScriptRequest(s *v1alpha1.HostStatus, target *pools.Target) (*casementv1.ScriptRequest, error) {
	run, hook := s.CurrentHook(), target.CurrentHook(s)
	if hook == nil || hook.Kind() != v1alpha1.HookScript {
		return nil, fmt.Errorf("hook %s has been changed, or cannot be run now", run.Name)
	}
	return &casementv1.ScriptRequest{
		Name: "hook-" + hook.Name, RunId: run.ID, Text: plan.HookScript(hook.Hook), Env: hook.Variables,
		TimeoutSeconds: uint32(hook.Limit().Seconds()),
	}, nil
}
