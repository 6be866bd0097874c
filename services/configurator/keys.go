package configurator

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/crypto/ssh"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/sshkey"
)

// KeyReader returns at least these fields of the key Secret, and nothing for one that is absent.
type KeyReader func(ctx context.Context, fields []string) (map[string][]byte, error)

// keyDir is the mounted Secret.
type keyDir string

func (d keyDir) read(_ context.Context, fields []string) (map[string][]byte, error) {
	if d == "" {
		return nil, errors.New("the configurator was started without --key-dir")
	}
	files := map[string][]byte{}
	for _, field := range fields {
		data, err := os.ReadFile(filepath.Join(string(d), field))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		files[field] = data
	}
	return files, nil
}

// key is a private key, with the field that a pool names to use it.
type key struct {
	ssh.Signer
	field string
}

// keys are the SSH keys for one host or jump host.
type keys struct {
	current key
	// older are those that a rotation or a move between pools retires.
	older []key
	// olderErr says why one of those cannot be used. It matters only to a host that refuses the rest.
	olderErr error
}

// loadKeys reads the key in field, those in the former fields, and the previous key of each.
func (j *job) loadKeys(ctx context.Context, field string, former []string) (keys, error) {
	fields := append([]string{field}, former...)
	var names []string
	for _, f := range fields {
		if !v1alpha1.IsKeyField(f) {
			return keys{}, reason.KeyMissing.Errorf("a key's name is not that of a field of the Secret %s", v1alpha1.KeySecret)
		}
		names = append(names, f, v1alpha1.PreviousKey(f))
	}
	files, err := j.readKeys(ctx, names)
	if err != nil {
		return keys{}, reason.KeyMissing.Errorf("cannot read the SSH key: %w", err)
	}
	if len(files[field]) == 0 {
		return keys{}, reason.KeyMissing.Errorf("the configurator has no %s", field)
	}
	current, err := sshkey.ParsePrivate(files[field])
	if err != nil {
		return keys{}, reason.KeyInvalid.Errorf("%s: %w", field, err)
	}
	k := keys{current: key{current, field}}
	for _, f := range fields {
		if f != field {
			k.addOlder(f, f, files[f])
		}
		k.addOlder(f, v1alpha1.PreviousKey(f), files[v1alpha1.PreviousKey(f)])
	}
	if k.olderErr != nil {
		j.work.Log.Warn("ignoring an earlier SSH key", "error", k.olderErr)
	}
	return k, nil
}

func (k *keys) addOlder(field, file string, data []byte) {
	if len(bytes.TrimSpace(data)) == 0 && file != field {
		return
	}
	signer, err := sshkey.ParsePrivate(data)
	switch {
	case len(data) == 0:
		k.olderErr = fmt.Errorf("the configurator has no %s, which the host had before", file)
	case err != nil:
		k.olderErr = fmt.Errorf("%s cannot be used: %w", file, err)
	case k.fieldOf(signer.PublicKey()) == "": // To retire a copy of the current key would remove the only one.
		k.older = append(k.older, key{signer, field})
	}
}

// fieldOf is empty for a key that is none of these.
func (k keys) fieldOf(public ssh.PublicKey) string {
	for _, one := range slices.Concat([]key{k.current}, k.older) {
		if sameKey(one.PublicKey(), public) {
			return one.field
		}
	}
	return ""
}

func (k keys) all() []ssh.Signer {
	signers := []ssh.Signer{k.current.Signer}
	for _, one := range k.older {
		signers = append(signers, one.Signer)
	}
	return signers
}

func (k keys) olderPublic() (public []ssh.PublicKey) {
	for _, one := range k.older {
		public = append(public, one.PublicKey())
	}
	return public
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }
