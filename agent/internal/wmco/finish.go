package wmco

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"io/fs"

	"github.com/casement-project/casement/agent/internal/local"
	"github.com/casement-project/casement/agent/winpath"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// Finish gives up the way back.
func (m *Migration) Finish(ctx context.Context) error {
	if m.Phase() == "" {
		return nil
	}
	if m.State.Active() == nil || !m.State.Applied {
		return errors.New("the host has not been moved over, so it still needs WMCO's files")
	}
	return local.RunSteps(ctx, m.claimWMCOState, m.applier.ReconcileRoots, m.dropWMCOFiles)
}

// claimWMCOState makes the agent the owner of the root certificates that WMCO imported, and of the kubelet's directory.
func (m *Migration) claimWMCOState(context.Context) error {
	if m.State.WMCO == nil {
		return nil
	}
	journal := &m.State.Journal
	data, err := m.Disk.Read(wmcoRoots, 16*local.MaxCredentialFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		root := base64.StdEncoding.EncodeToString(block.Bytes)
		journal.Roots = append(local.Without(journal.Roots, root), root)
	}
	for _, dir := range journal.Folders {
		for _, wmcos := range m.State.WMCO.Plan.GetFolders() {
			if winpath.Equal(wmcos.GetPath(), dir.Path) {
				dir.Found = nil
			}
		}
	}
	return m.Save()
}

func (m *Migration) dropWMCOFiles(context.Context) error {
	if m.State.WMCO == nil {
		return nil
	}
	if err := m.dropWMCOVariables(); err != nil {
		return err
	}
	for _, path := range wmcoFiles {
		if err := m.removeTree(path); err != nil {
			return err
		}
	}
	for _, dir := range []string{wmcoHome + `\etc\kubernetes`, wmcoHome + `\etc`, wmcoHome} {
		if err := m.Disk.RemoveIfEmpty(dir); err != nil {
			return err
		}
	}
	m.Changed("deleted WMCO's files")
	m.State.WMCO = nil
	return m.Save()
}

// removeTree follows no link or junction, not even at its top.
func (m *Migration) removeTree(path string) error {
	beside, err := m.Disk.List(winpath.Dir(path))
	for _, entry := range beside {
		if entry.IsDir && winpath.Equal(entry.Path, path) {
			err = m.applier.Purge(path, 0, nil, nil)
		}
	}
	if err != nil {
		return err
	}
	return m.Disk.RemoveWritten(path)
}

// BeforeRemoval records WMCO's services, since a node that is leaving must not run on under them either.
func (m *Migration) BeforeRemoval(request *casementv1.AgentRequest) error {
	if m.Phase() != "Pending" {
		return nil
	}
	_, err := m.inherit(request)
	return err
}

// Remove deletes all that is left of WMCO's on a host that leaves the cluster.
func (m *Migration) Remove(ctx context.Context) error {
	return local.RunSteps(ctx, m.dropWMCOServices, m.claimWMCOState, m.dropWMCOFiles)
}

// dropWMCOVariables takes away the proxy's address and password. What runs already keeps them until the next boot.
func (m *Migration) dropWMCOVariables() error {
	for _, name := range wmcoVariables {
		wasSet, err := m.System.UnsetVariable(name)
		if err != nil {
			return err
		}
		if wasSet {
			m.Changed("deleted WMCO's machine-wide variable %s", name)
		}
	}
	return nil
}
