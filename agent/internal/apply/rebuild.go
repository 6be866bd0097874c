package apply

import (
	"errors"
	"slices"
	"strings"

	"github.com/casement-project/casement/agent/internal/local"
	"github.com/casement-project/casement/agent/internal/state"
	"github.com/casement-project/casement/agent/winpath"
	"github.com/casement-project/casement/internal/plan/part"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// binSuffix ends the path of the directory of binaries, under any data root.
const binSuffix = `\casement\bin`

// WasNode reports whether the agent has run a kubelet here, whatever its state says.
// A cloned disk that has been cleared keeps the services, but not the kubeconfigs.
func (a *Applier) WasNode() bool {
	if config, err := a.Services.Config(local.ResidentName); err != nil || !a.Owns(config) {
		return false
	}
	return slices.ContainsFunc([]string{part.KubeconfigPath, part.KubeletHome + `\bootstrap-kubeconfig`}, func(path string) bool {
		exists, _ := a.Disk.Exists(path)
		return exists
	})
}

// RebuildState makes a new state for a host that has lost its own. The journal gets only what is surely Casement's.
// Root certificates, Defender exclusions and the rest of shared directories may have been there before, and so stay.
func (a *Applier) RebuildState(request *casementv1.AgentRequest) error {
	if err := a.makeHome(); err != nil {
		return err
	}
	plan := request.GetPlan()
	a.State = a.newState(request)
	a.State.Rebuilt = true
	a.State.Journal.Routes = plan.GetHostRoutes()
	for _, rule := range FirewallRules(plan) {
		a.State.Journal.AddRule(rule)
	}
	a.reclaimDirs(plan)
	_, err := a.reclaimTree(part.ConfigDir)
	if err := errors.Join(err, a.reclaimServices(), a.reclaimBinaries(plan)); err != nil {
		return err
	}
	a.reclaimFiles(plan)
	a.reclaimHostFiles(plan)
	a.Log.Warn("rebuilding the lost state", "revision", plan.GetRevision())
	return nil
}

func (a *Applier) reclaimServices() error {
	names, err := a.Services.Names()
	for _, name := range names {
		// Some of Windows' own services are closed even to administrators.
		if config, _ := a.Services.Config(name); a.Owns(config) {
			a.State.Journal.Services = append(a.State.Journal.Services, name)
		}
	}
	return err
}

// reclaimDirs has removal empty the agent's own directories, and those that hold the kubelet's and pods' credentials.
func (a *Applier) reclaimDirs(plan *casementv1.Plan) {
	paths := []string{state.Agents, state.Runs}
	if exists, _ := a.Disk.Exists(state.Scripts); exists {
		paths = append(paths, state.Scripts)
	}
	if kubelet := plan.GetKubelet(); kubelet != nil {
		paths = append(paths, kubelet.GetCertDir())
	}
	for _, dir := range plan.GetFolders() {
		if dir.GetPodVolumes() {
			paths = append(paths, dir.GetPath())
		}
	}
	for _, path := range paths {
		entry := a.dirEntry(path)
		entry.Created, entry.Purge = true, true
	}
}

func (a *Applier) reclaimFiles(plan *casementv1.Plan) {
	for _, file := range slices.Concat(local.PlanFiles(plan), plan.GetOverlay().GetTemplates()) {
		a.reclaimFile(file.GetPath())
	}
	if kubelet := plan.GetKubelet(); kubelet != nil {
		a.reclaimFile(kubelet.GetKubeconfigPath())
		a.reclaimFile(kubelet.GetBootstrapKubeconfigPath())
	}
}

func (a *Applier) reclaimFile(path string) {
	if journal := &a.State.Journal; !local.HasPath(journal.Files, path) {
		journal.Files = append(journal.Files, path)
	}
}

// reclaimBinaries records the binaries of every revision, so that those of earlier ones are pruned.
func (a *Applier) reclaimBinaries(plan *casementv1.Plan) error {
	roots := []string{state.Home + `\bin`}
	for _, dir := range local.ComponentDirs(plan) {
		if root := winpath.Dir(dir); strings.HasSuffix(winpath.Key(root), binSuffix) && !local.HasPath(roots, root) {
			roots = append(roots, root)
		}
	}
	for _, root := range roots {
		entries, err := a.Disk.List(root)
		if err != nil {
			return err
		}
		a.dirEntry(root).Created = true
		for _, entry := range entries {
			if !entry.IsDir {
				continue
			}
			if err := a.reclaimComponent(entry.Path); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *Applier) reclaimComponent(dir string) error {
	paths, err := a.reclaimTree(dir)
	component := &state.Component{Folder: dir}
	for _, path := range paths {
		component.Binaries = append(component.Binaries, state.Binary{Path: path})
	}
	a.State.Components = append(a.State.Components, component)
	return err
}

// reclaimTree journals a directory that only Casement writes in, and returns its files.
func (a *Applier) reclaimTree(dir string) (files []string, err error) {
	a.dirEntry(dir).Created = true
	entries, err := a.Disk.List(dir)
	for _, entry := range entries {
		if entry.IsDir {
			below, belowErr := a.reclaimTree(entry.Path)
			files, err = append(files, below...), errors.Join(err, belowErr)
		} else {
			a.reclaimFile(entry.Path)
			files = append(files, entry.Path)
		}
	}
	return files, err
}
