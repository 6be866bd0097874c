package commands

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
)

// credentials reads the Secrets that a pool names from --secrets-dir. They are for the pool's own URLs, and never for --from.
func (f *payloadFetch) credentials(payload v1alpha1.Payload) (plan.DownloadCredentials, error) {
	all := plan.DownloadCredentials{}
	if f.secretsDir == "" || f.from != "" {
		return all, nil
	}
	for _, named := range payload.Credentials {
		dir := filepath.Join(f.secretsDir, filepath.Base(named.Secret))
		data := plan.SecretData{}
		for _, key := range []string{"username", "password", "query"} {
			if value, err := os.ReadFile(filepath.Join(dir, key)); err == nil {
				data[key] = value
			} else if !os.IsNotExist(err) {
				return nil, fmt.Errorf("--secrets-dir: %w", err)
			}
		}
		credential, err := data.Credential()
		if err != nil {
			return nil, fmt.Errorf("--secrets-dir: %s %w", dir, err)
		}
		all[named.URLPrefix] = credential
	}
	return all, nil
}
