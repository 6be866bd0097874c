package compose

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/install"
)

const (
	tokenFile = "token"
	// tokenLife is what is asked for. A cluster may grant less.
	tokenLife       = 24 * time.Hour
	refreshInterval = 5 * time.Second
)

// Refresh keeps the tokens and the SSH key current until ctx ends. While the cluster is out of reach, the old ones stay.
func (v *Volumes) Refresh(ctx context.Context, log *slog.Logger) {
	var renewAt time.Time
	for complaint := ""; ; {
		attempt, cancel := context.WithTimeout(ctx, time.Minute)
		var err error
		if time.Now().After(renewAt) {
			renewAt, err = v.renewTokens(attempt)
		}
		err = errors.Join(err, v.copyKeys(attempt))
		cancel()
		if err == nil {
			complaint = ""
		} else if err.Error() != complaint && ctx.Err() == nil {
			complaint = err.Error()
			log.Warn("cannot refresh the services' credentials", "error", err)
		}
		select {
		case <-time.After(refreshInterval):
		case <-ctx.Done():
			return
		}
	}
}

// renewTokens returns when to call it again, by the wall clock, which goes on while a laptop sleeps.
func (v *Volumes) renewTokens(ctx context.Context) (time.Time, error) {
	life := tokenLife
	for _, service := range install.Services {
		account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: v.namespace, Name: install.AccountName(service)}}
		request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLife.Seconds()))}}
		if err := v.client.SubResource("token").Create(ctx, account, request); err != nil {
			return time.Time{}, fmt.Errorf("get a token for %s: %w", account.Name, err)
		}
		if err := v.write(service+"/"+tokenFile, []byte(request.Status.Token)); err != nil {
			return time.Time{}, err
		}
		life = min(life, time.Until(request.Status.ExpirationTimestamp.Time))
	}
	return time.Now().Round(0).Add(life / 4), nil
}

// copyKeys makes the configurators' directory match the key Secret.
func (v *Volumes) copyKeys(ctx context.Context) error {
	var secret corev1.Secret
	if err := v.client.Get(ctx, client.ObjectKey{Namespace: v.namespace, Name: v1alpha1.KeySecret}, &secret); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("read the %s Secret: %w", v1alpha1.KeySecret, err)
	}
	return v.writeKeys(secret.Data)
}

const keysDir = "configurator/keys"

// writeKeys writes previous keys first and deletes last, so that a key that hosts accept is never missing.
func (v *Volumes) writeKeys(fields map[string][]byte) error {
	for _, previous := range []bool{true, false} {
		for field, want := range fields {
			name := filepath.Join(keysDir, field)
			have, _ := os.ReadFile(filepath.Join(v.dir, name)) // One that cannot be read is written anew.
			if v1alpha1.IsPreviousKey(field) != previous || bytes.Equal(have, want) {
				continue
			}
			if err := v.write(name, want); err != nil {
				return err
			}
		}
	}
	files, err := os.ReadDir(filepath.Join(v.dir, keysDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, file := range files {
		if len(fields[file.Name()]) == 0 {
			err = errors.Join(err, os.Remove(filepath.Join(v.dir, keysDir, file.Name())))
		}
	}
	return err
}
