package agent

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/casement-project/casement/agent/internal/network"
	"github.com/casement-project/casement/agent/internal/state"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

const maxCNIConfig = 1 << 20

// checkNetworkFree refuses a plan that would bring its network mode to a host whose networking somebody else set up.
func (a *agent) checkNetworkFree(plan *casementv1.Plan) error {
	mode := plan.GetOverlay().GetMode()
	if mode == a.state.Active().GetOverlay().GetMode() {
		return nil
	}
	foreign, err := a.foreignNetworking(mode)
	if err != nil || len(foreign) == 0 {
		return err
	}
	return reason.PreflightFailed.Errorf("the host has pod networking that Casement did not set up (%s): "+
		"remove it, or set the pool's network.mode to external", strings.Join(foreign, ", "))
}

// foreignNetworking answers Checks.network_mode.
func (a *agent) foreignNetworking(modeName string) ([]string, error) {
	if modeName == "" {
		return nil, nil
	}
	mode, err := networkMode(modeName)
	if err != nil {
		return nil, err
	}
	services, servicesErr := a.foreignNetworkServices()
	processes, processesErr := a.foreignNetworkProcesses()
	configs, configsErr := a.foreignCNIConfigs()
	var foreign []string
	for _, found := range slices.Concat(services, processes, configs, a.foreignNetworks()) {
		if phrase := text(found.String()); !mode.Tolerates(found) && !slices.Contains(foreign, phrase) {
			foreign = append(foreign, phrase)
		}
	}
	return foreign, errors.Join(servicesErr, processesErr, configsErr)
}

// journal is empty on a host that has no state.
func (a *agent) journal() state.Journal {
	if a.state == nil {
		return state.Journal{}
	}
	return a.state.Journal
}

func (a *agent) foreignNetworkServices() (found []network.Finding, err error) {
	names, err := a.Services.Names()
	if err != nil {
		return nil, fmt.Errorf("listing services: %w", err)
	}
	for _, name := range names {
		// Some of Windows' own services are closed even to administrators. Then the name decides.
		if config, _ := a.Services.Config(name); network.IsService(name, config.Command) && !a.owns(config) {
			found = append(found, network.Finding{Kind: network.Service, Name: name})
		}
	}
	return found, nil
}

func (a *agent) foreignNetworkProcesses() (found []network.Finding, err error) {
	processes, err := a.Processes.List()
	if err != nil {
		return nil, fmt.Errorf("listing processes: %w", err)
	}
	for _, process := range processes {
		if network.IsProgram(process.Program) && !hasPath(a.journal().Files, process.Program) && !a.runsAsService(process.PID) {
			found = append(found, network.Finding{Kind: network.Process, Name: process.Program})
		}
	}
	return found, nil
}

// runsAsService knows Casement's programs under a data root that is a junction, which Windows resolves in a process's path.
func (a *agent) runsAsService(pid int) bool {
	return slices.ContainsFunc(a.journal().Services, func(name string) bool {
		_, run, _ := a.observe(name)
		return run.PID == pid
	})
}

func (a *agent) foreignCNIConfigs() (found []network.Finding, err error) {
	entries, err := a.disk.List(network.CNIConfigDir)
	for _, entry := range entries {
		path := entry.Path
		if entry.Folder || !network.IsCNIConfig(path) || hasPath(a.journal().Files, path) {
			continue
		}
		config, _ := a.disk.Read(path, maxCNIConfig) // One that cannot be read is reported like any other.
		found = append(found, network.Finding{Kind: network.CNIConfig, Name: path, Plugin: network.FirstPlugin(config)})
	}
	return found, err
}

// foreignNetworks finds none if HNS does not answer, as before the Containers feature is installed.
func (a *agent) foreignNetworks() (found []network.Finding) {
	networks, _ := a.HNS.Networks()
	for _, n := range networks {
		if network.IsPodNetwork(n) && !slices.Contains(a.journal().Networks, n.Name) {
			found = append(found, network.Finding{Kind: network.HNSNetwork, Name: n.Name})
		}
	}
	return found
}
