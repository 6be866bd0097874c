package inventory

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kjson "sigs.k8s.io/json"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
)

func (m *Manifests) addHost(_ header, data []byte) error {
	var host v1alpha1.WindowsHost
	if err := m.decodeResource(data, hostSchema, &host); err != nil {
		return err
	}
	if err := ValidateHost(host.Spec); err != nil {
		return err
	}
	m.keepHost(host)
	return nil
}

func (m *Manifests) addPool(_ header, data []byte) error {
	var pool v1alpha1.WindowsPool
	if err := m.decodeResource(data, poolSchema, &pool); err != nil {
		return err
	}
	if err := plan.Validate(pool.Spec); err != nil {
		return err
	}
	m.Pools = append(m.Pools, pool)
	return nil
}

func (m *Manifests) addConfigMap(h header, data []byte) error {
	var cm corev1.ConfigMap
	if h.Metadata.Name != v1alpha1.InstancesConfigMap {
		if json.Unmarshal(data, &cm) != nil {
			return errNotOurs
		}
		m.ConfigMaps = append(m.ConfigMaps, &cm)
		if slices.ContainsFunc(ParseConfigMap(&cm), func(e Entry) bool { return e.Err == nil }) {
			return misnamedListError{cm.Name}
		}
		return errNotOurs
	}
	if err := checkValuesAreText(data); err != nil {
		return err
	}
	errs := []error{decodeStrictly(data, &cm), checkSize(&cm)}
	m.Instances = &cm
	for _, e := range ParseConfigMap(&cm) {
		switch {
		case e.Err != nil:
			errs = append(errs, e.Err)
		case len(validation.IsConfigMapKey(e.Key)) > 0:
			errs = append(errs, fmt.Errorf("entry %q: a ConfigMap's key cannot hold this address; use a DNS name or a WindowsHost", e.Key))
		default:
			meta := metav1.ObjectMeta{Name: e.Name, Labels: map[string]string{v1alpha1.LabelSource: v1alpha1.SourceConfigMap}}
			m.keepHost(v1alpha1.WindowsHost{ObjectMeta: meta, Spec: e.Spec})
		}
	}
	return errors.Join(errs...)
}

// checkSize applies the API server's limit, which 5,000 entries with host keys can pass.
func checkSize(cm *corev1.ConfigMap) error {
	size := 0
	for _, value := range cm.Data {
		size += len(value)
	}
	for _, value := range cm.BinaryData {
		size += len(value)
	}
	if size > corev1.MaxSecretSize {
		return errors.New("its values are over 1 MiB in all, which Kubernetes refuses: write some of the hosts as WindowsHosts")
	}
	return nil
}

// checkValuesAreText names the entry, which the decoder's own error does not.
func checkValuesAreText(data []byte) error {
	var cm struct {
		Data map[string]json.RawMessage `json:"data"`
	}
	if kjson.UnmarshalCaseSensitivePreserveInts(data, &cm) != nil {
		return errors.New("data must hold one line for each host, as in win-1.example.com: username=Administrator")
	}
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(cm.Data)) {
		if json.Unmarshal(cm.Data[key], new(string)) != nil {
			errs = append(errs, fmt.Errorf("entry %q: the value must be text, as in username=Administrator", key))
		}
	}
	return errors.Join(errs...)
}

// decodeResource applies the CRD's schema first, since its errors are plainer than the decoder's.
func (m *Manifests) decodeResource(data []byte, load func() (*crdSchema, error), into metav1.Object) error {
	if countValues(string(data)) > maxResourceValues {
		return fmt.Errorf("it has over %d values", maxResourceValues)
	}
	schema, err := load()
	if err != nil {
		return fmt.Errorf("load the CRD: %w", err)
	}
	var object map[string]any
	if err := kjson.UnmarshalCaseSensitivePreserveInts(data, &object); err != nil {
		return err
	}
	delete(object, "status") // The API server ignores it.
	errs := schema.check(object)
	if len(errs) == 0 { // A rule assumes that its fields have the schema's types.
		errs = m.checkRules(schema, object)
	}
	unknown, err := kjson.UnmarshalStrict(data, into)
	if err != nil && len(errs) == 0 {
		return err
	}
	return errors.Join(slices.Concat(unknown, errs, checkMetadata(into))...)
}

func decodeStrictly(data []byte, into metav1.Object) error {
	unknown, err := kjson.UnmarshalStrict(data, into)
	if err != nil {
		return err
	}
	return errors.Join(append(unknown, checkMetadata(into)...)...)
}

func checkMetadata(object metav1.Object) []error {
	// kubectl fills in a missing namespace, and the API server drops one that is not needed.
	namespaced := object.GetNamespace() != ""
	var errs []error
	for _, err := range apivalidation.ValidateObjectMetaAccessor(object, namespaced, apivalidation.NameIsDNSSubdomain, field.NewPath("metadata")) {
		errs = append(errs, err)
	}
	return errs
}
