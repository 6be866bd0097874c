package inventory

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/sshkey"
)

// Keys says, for each field of the key Secret, why it is no usable key. The error is nil for one that is.
type Keys map[string]error

func (m *Manifests) addSecret(h header, data []byte) error {
	if h.Metadata.Name != v1alpha1.KeySecret {
		return errNotOurs
	}
	var secret corev1.Secret
	if err := decodeStrictly(data, &secret); err != nil {
		if _, ok := errors.AsType[base64.CorruptInputError](err); ok {
			return errors.New("a value under data is not base64: put a key's own text under stringData")
		}
		return err
	}
	m.Keys = Keys{}
	for field, key := range secret.Data {
		_, m.Keys[field] = sshkey.ParsePrivate(key)
	}
	for field, key := range secret.StringData {
		_, m.Keys[field] = sshkey.ParsePrivate([]byte(key))
	}
	return errors.Join(m.Keys.check(v1alpha1.PrivateKeyField)...)
}

// check returns the faults of a field, and of the previous key beside it.
func (k Keys) check(field string) (errs []error) {
	if _, given := k[field]; !given {
		errs = append(errs, fmt.Errorf("%s is missing", field))
	}
	for _, name := range []string{field, v1alpha1.PreviousKey(field)} {
		if k[name] != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, k[name]))
		}
	}
	return errs
}

// CheckPoolKeys adds a fault for each key that a pool names and the key Secret, if there is one, lacks or has in an unusable form.
// It is for when every file has been read.
func (m *Manifests) CheckPoolKeys() {
	if m.Keys == nil {
		return
	}
	namedBy := map[string]string{}
	for _, pool := range m.Pools {
		for _, field := range pool.Spec.SSH.KeyFields() {
			namedBy[field] = pool.Name
		}
	}
	delete(namedBy, v1alpha1.PrivateKeyField) // It was checked with the Secret.
	for _, field := range slices.Sorted(maps.Keys(namedBy)) {
		m.fault(fmt.Sprintf("Secret %s, for WindowsPool %s", v1alpha1.KeySecret, namedBy[field]), errors.Join(m.Keys.check(field)...))
	}
}
