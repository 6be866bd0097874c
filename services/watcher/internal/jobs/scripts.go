package jobs

import (
	"errors"
	"fmt"

	"github.com/casement-project/casement/api/v1alpha1"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/watcher/internal/pools"
	"github.com/casement-project/casement/services/watcher/internal/revisions"
)

// scriptRequest asks for the run that the host's task has recorded.
func scriptRequest(v *revisions.View, h *v1alpha1.WindowsHost, target *pools.Target) (*casementv1.ScriptRequest, error) {
	if h.Status.CurrentHook() != nil {
		return hookScriptRequest(&h.Status, target)
	}
	task := h.Status.Task
	if task == nil || task.Script == nil {
		return nil, errors.New("the host's task runs no script")
	}
	revision := v.Revisions[task.Revision]
	script := revision.FindScript(task.Script.Name)
	if script == nil {
		return nil, fmt.Errorf("revision %s is not stored, or has no script %s", task.Revision, task.Script.Name)
	}
	settings := target.ScriptSettings(*script)
	if settings.Err != nil {
		return nil, fmt.Errorf("script %s: %w", script.Name, settings.Err)
	}
	return &casementv1.ScriptRequest{
		Name: script.HostName(), RunId: task.Script.ID, Text: revision.Contents[script.SHA256], Once: true,
		Env: settings.Env, TimeoutSeconds: uint32(settings.Timeout.Seconds()),
	}, nil
}
