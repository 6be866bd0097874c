package network

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/casement-project/casement/agent/internal/local"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

const maxCNIConfig = 1 << 20

// CheckFree refuses a plan that would bring its network mode to a host whose networking somebody else set up.
func (r *Reconciler) CheckFree(plan *casementv1.Plan) error {
	mode := plan.GetOverlay().GetMode()
	if mode == r.State.Active().GetOverlay().GetMode() {
		return nil
	}
	foreign, err := r.Foreign(mode)
	if err != nil || len(foreign) == 0 {
		return err
	}
	return reason.PreflightFailed.Errorf("the host has pod networking that Casement did not set up (%s): "+
		"remove it, or set the pool's network.mode to external", strings.Join(foreign, ", "))
}

// Foreign answers Checks.network_mode.
func (r *Reconciler) Foreign(modeName string) ([]string, error) {
	if modeName == "" {
		return nil, nil
	}
	mode, err := r.mode(modeName)
	if err != nil {
		return nil, err
	}
	services, servicesErr := r.foreignNetworkServices()
	processes, processesErr := r.foreignNetworkProcesses()
	configs, configsErr := r.foreignCNIConfigs()
	var foreign []string
	for _, found := range slices.Concat(services, processes, configs, r.foreignNetworks()) {
		if phrase := local.Text(found.String()); !mode.Tolerates(found) && !slices.Contains(foreign, phrase) {
			foreign = append(foreign, phrase)
		}
	}
	return foreign, errors.Join(servicesErr, processesErr, configsErr)
}

func (r *Reconciler) foreignNetworkServices() (found []Finding, err error) {
	names, err := r.Services.Names()
	if err != nil {
		return nil, fmt.Errorf("listing services: %w", err)
	}
	for _, name := range names {
		// Some of Windows' own services are closed even to administrators. Then the name decides.
		if config, _ := r.Services.Config(name); IsService(name, config.Command) && !r.applier.Owns(config) {
			found = append(found, Finding{Kind: Service, Name: name})
		}
	}
	return found, nil
}

func (r *Reconciler) foreignNetworkProcesses() (found []Finding, err error) {
	processes, err := r.Processes.List()
	if err != nil {
		return nil, fmt.Errorf("listing processes: %w", err)
	}
	for _, process := range processes {
		if IsBinary(process.Program) && !local.HasPath(r.Journal().Files, process.Program) && !r.runsAsService(process.PID) {
			found = append(found, Finding{Kind: Process, Name: process.Program})
		}
	}
	return found, nil
}

// runsAsService knows Casement's binaries under a data root that is a junction, which Windows resolves in a process's path.
func (r *Reconciler) runsAsService(pid int) bool {
	return slices.ContainsFunc(r.Journal().Services, func(name string) bool {
		_, run, _ := r.supervisor.Observe(name)
		return run.PID == pid
	})
}

func (r *Reconciler) foreignCNIConfigs() (found []Finding, err error) {
	entries, err := r.Disk.List(CNIConfigDir)
	for _, entry := range entries {
		path := entry.Path
		if entry.IsDir || !IsCNIConfig(path) || local.HasPath(r.Journal().Files, path) {
			continue
		}
		config, _ := r.Disk.Read(path, maxCNIConfig) // One that cannot be read is reported like any other.
		found = append(found, Finding{Kind: CNIConfig, Name: path, Plugin: FirstPlugin(config)})
	}
	return found, err
}

// foreignNetworks finds none if HNS does not answer, as before the Containers feature is installed.
func (r *Reconciler) foreignNetworks() (found []Finding) {
	networks, _ := r.HNS.Networks()
	for _, n := range networks {
		if IsPodNetwork(n) && !slices.Contains(r.Journal().Networks, n.Name) {
			found = append(found, Finding{Kind: HNSNetwork, Name: n.Name})
		}
	}
	return found
}
