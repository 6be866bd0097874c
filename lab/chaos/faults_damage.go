package chaos

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/internal/hostfile"
)

// damageTrap strikes a host that has served, just before a command. An idle host's next probe would come after the run has ended.
func (t *trial) damageTrap(s Step) *trap {
	return &trap{
		skip: s.N % 6,
		matches: func(h *host, c simhost.Change) bool {
			return len(c.By) == 0 && c.Kind == "create" && strings.HasSuffix(c.Target, hostfile.Request("")) && t.cluster.node(h).served
		},
		spring: func(h *host, _ simhost.Change) time.Duration {
			t.strike(s, h.Name)
			if s.Kind == DeleteBinaries {
				t.must(h.deleteKubelets())
			} else {
				t.must(h.damageState(s.N / 6))
			}
			return 0
		},
	}
}

// deleteKubelets takes the running one and any that is staged, as antivirus does.
func (h *host) deleteKubelets() error {
	paths, err := h.Find(`\kubelet.exe`)
	for _, path := range paths {
		err = errors.Join(err, os.RemoveAll(h.Path(path)))
	}
	return err
}

// damageState deletes the agent's state, zeroes it or cuts it short.
func (h *host) damageState(how int) error {
	data, err := h.ReadFile(stateFile)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case how%3 == 0:
		return os.RemoveAll(h.Path(stateFile))
	case how%3 == 1:
		return h.WriteFile(stateFile, make([]byte, len(data)))
	}
	return h.WriteFile(stateFile, data[:len(data)/2])
}
