package inbox

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/hostfile"
)

// maxUploads is how often a file that arrives damaged is sent.
const maxUploads = 3

// Agent is the binary to upload.
type Agent struct {
	file   *os.File
	size   int64
	digest []byte
	name   string
	// readers holds a token for each read-back that may use a large buffer.
	readers chan struct{}
}

// OpenAgent keeps the file open, so that replacing it on disk does not change what is sent under its name.
func OpenAgent(path string) (*Agent, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	if err == nil && size == 0 {
		err = fmt.Errorf("%s is empty", path)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	digest := hash.Sum(nil)
	return &Agent{file: file, size: size, digest: digest, name: hostfile.Agent(hex.EncodeToString(digest)), readers: make(chan struct{}, 4)}, nil
}

// Close releases the file.
func (a *Agent) Close() { _ = a.file.Close() }

// agentState is what a connection has learned about the host's copy.
type agentState int

const (
	agentUnknown agentState = iota
	agentPresent
	agentVerified
)

// ensureAgent uploads the agent unless it is there. An error from the host is not taken for "absent".
func (in *Inbox) ensureAgent() error {
	if in.agentState != agentUnknown {
		return nil
	}
	var info fs.FileInfo
	var err error
	_ = wait.ExponentialBackoff(wait.Backoff{Steps: 3}, func() (bool, error) { // err holds the last attempt's cause.
		info, err = in.files.Stat(inDirectory(in.agent.name))
		return err == nil || errors.Is(err, fs.ErrNotExist), nil
	})
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return in.uploadAgent(false)
	case err != nil:
		return in.explain("look for the agent", err)
	case info.Size() != in.agent.size:
		return in.uploadAgent(true)
	}
	in.agentState = agentPresent
	return nil
}

// healAgent replaces a copy that is damaged or gone, and reports whether it did.
func (in *Inbox) healAgent() (bool, error) {
	if in.agentState == agentVerified {
		return false, nil
	}
	defer in.files.Watch()()
	intact, err := in.isAgent(in.agent.name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return true, in.uploadAgent(false)
	case err != nil:
		return false, in.explain("read the agent", err)
	case !intact:
		return true, in.uploadAgent(true)
	}
	in.agentState = agentVerified
	return false, nil
}

// uploadAgent reads the file back before it gets its name, because nothing on the host can check it before it runs.
func (in *Inbox) uploadAgent(replace bool) error {
	for range maxUploads {
		temporary, err := in.writeTemporary(io.NewSectionReader(in.agent.file, 0, in.agent.size))
		if err != nil {
			return in.explain("write the agent", err)
		}
		intact, err := in.isAgent(temporary)
		if !intact {
			_ = in.files.Remove(inDirectory(temporary))
			if err != nil {
				return in.explain("read the agent back", err)
			}
			continue
		}
		if replace {
			// A running binary cannot be deleted, but it can be renamed.
			aside := inDirectory(rand.Text() + temporarySuffix)
			if err := in.files.Rename(inDirectory(in.agent.name), aside); err != nil && !errors.Is(err, fs.ErrNotExist) {
				_ = in.files.Remove(inDirectory(temporary))
				return in.explain("replace the damaged agent", err)
			}
			in.chore(func() { _ = in.files.Remove(aside) })
		}
		if err := in.publish(temporary, in.agent.name, in.agent.size); err != nil {
			return in.explain("rename the agent", err)
		}
		in.agentState = agentVerified
		return nil
	}
	return reason.UploadFailed.Errorf("the agent arrived damaged on %s %d times", in.conn, maxUploads)
}

func (in *Inbox) isAgent(name string) (bool, error) {
	file, err := in.files.Open(inDirectory(name))
	if err != nil {
		return false, err
	}
	defer file.Close()
	// Each buffer is one round trip. Only a few are large, so that many hosts at once fit in memory.
	size := int64(8 * packet)
	select {
	case in.agent.readers <- struct{}{}:
		defer func() { <-in.agent.readers }()
		size = 2 * pipeline * packet
	default:
	}
	hash := sha256.New()
	_, err = io.CopyBuffer(hash, io.NewSectionReader(file, 0, in.agent.size), make([]byte, min(size, in.agent.size)))
	return err == nil && bytes.Equal(hash.Sum(nil), in.agent.digest), err
}
