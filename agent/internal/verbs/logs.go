package verbs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/casement-project/casement/agent/internal/local"
	"github.com/casement-project/casement/agent/internal/logfile"
	"github.com/casement-project/casement/agent/internal/scripts"
	"github.com/casement-project/casement/agent/internal/state"
	"github.com/casement-project/casement/internal/hostfile"
)

const defaultLogLines = 100

// logs returns the end of the agent's log, or that of a service of the plan or a script that has run. No other file can be asked for.
func (c *call) logs(context.Context) (err error) {
	query := c.request.GetLog()
	path, known := "", []string{local.ResidentName}
	if query.GetService() == local.ResidentName {
		path = local.LogPath
	}
	if c.State != nil {
		for _, service := range cmp.Or(c.State.Plan.Plan, c.State.Inherited()).GetServices() {
			known = append(known, service.GetName())
			if service.GetName() == query.GetService() {
				path = service.GetLogPath()
			}
		}
		runs, _ := state.LoadScriptRuns(c.Disk) // The other logs must stay within reach.
		known = append(known, slices.Sorted(maps.Keys(runs.Last))...)
		if _, ran := runs.Last[query.GetService()]; ran {
			path = scripts.LogPath(query.GetService())
		}
	}
	if path == "" {
		return fmt.Errorf("this host has no service %q; it has %s", query.GetService(), strings.Join(known, ", "))
	}
	lines := min(cmp.Or(query.GetLines(), defaultLogLines), hostfile.MaxLog)
	c.result.Log, c.result.LogTruncated, err = logfile.Tail(c.Disk, path, int(lines), hostfile.MaxLog)
	return err
}
