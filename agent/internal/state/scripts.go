package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/casement-project/casement/agent/internal/disk"
)

// Scripts holds the record of scripts' runs, the script that is to start next, and the text of the one that runs.
const Scripts = Home + `\scripts`

const (
	scriptRunsPath   = Scripts + `\runs.json`
	queuedScriptPath = Scripts + `\queued.json`
	// queuePatience keeps a script from starting long after the node was taken out of service for it.
	queuePatience = 2 * time.Minute
)

// ScriptRuns is what the resident agent says of scripts. It alone writes it, with no lock.
type ScriptRuns struct {
	// Last is by script name.
	Last map[string]ScriptRun `json:"last,omitempty"`
	// Succeeded maps each ScriptVersion that runs only once, and has, to the boot that must end before it counts, or to "".
	Succeeded map[string]string `json:"succeeded,omitempty"`
}

// ScriptRun is saved before its process is made.
type ScriptRun struct {
	ID    string `json:"id"`
	Ended bool   `json:"ended,omitempty"`
	// Failure says how it ended, unless it succeeded.
	Failure string `json:"failure,omitempty"`
	// RebootIn is the boot in which it asked for a reboot.
	RebootIn string `json:"rebootIn,omitempty"`
}

// ScriptVersion names one text of a script.
func ScriptVersion(name, sha256 string) string { return name + "/" + sha256 }

// LoadScriptRuns returns an empty record if none is stored.
func LoadScriptRuns(d disk.Disk) (ScriptRuns, error) {
	runs := ScriptRuns{Last: map[string]ScriptRun{}, Succeeded: map[string]string{}}
	data, err := d.Read(scriptRunsPath, maxBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return runs, nil
	}
	if err == nil && json.Unmarshal(data, &runs) != nil {
		err = fmt.Errorf("%s is damaged: delete it, after which the host runs each script again", scriptRunsPath)
	}
	return runs, err
}

// Save records the runs.
func (r ScriptRuns) Save(d disk.Disk) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return d.Write(scriptRunsPath, data)
}

// QueuedScript is on its way from a verb to the resident agent. Env holds secrets, so the file goes before the script starts.
type QueuedScript struct {
	Name    string        `json:"name"`
	RunID   string        `json:"runID"`
	Text    []byte        `json:"text"`
	Env     []string      `json:"env,omitempty"`
	Timeout time.Duration `json:"timeout"`
	Once    bool          `json:"once,omitempty"`
	BootID  string        `json:"bootID"`
	At      time.Time     `json:"at"`
}

// LoadQueuedScript returns nil if there is none that may still start. Whoever wants one that has lapsed asks again.
func LoadQueuedScript(d disk.Disk, bootID string, now time.Time) (*QueuedScript, error) {
	data, err := d.Read(queuedScriptPath, maxBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var q QueuedScript
	if json.Unmarshal(data, &q) != nil || q.BootID != bootID || now.Sub(q.At) > queuePatience {
		return nil, nil
	}
	return &q, nil
}

// Save puts the script in the queue, which holds one.
func (q *QueuedScript) Save(d disk.Disk) error {
	data, err := json.Marshal(q)
	if err != nil {
		return err
	}
	return d.Write(queuedScriptPath, data)
}

// ForgetQueuedScript empties the queue.
func ForgetQueuedScript(d disk.Disk) error { return d.RemoveWritten(queuedScriptPath) }
