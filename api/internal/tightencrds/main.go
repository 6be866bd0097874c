// Command tightencrds narrows generated CRDs to what their Go types can decode, since one object that does not decode
// fails a client's whole list. Markers cannot do this for the fields of Kubernetes' own types, such as a taint's timeAdded.
package main

import (
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/casement-project/casement/api/v1alpha1"
)

// The format date-time also admits a lower-case t or z, any character before the fraction, and any offset.
const (
	dateAndTime = `^[-0-9]{10}T[:0-9]{8}`
	offset      = `(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$`
)

var timePatterns = map[reflect.Type]string{
	reflect.TypeFor[metav1.Time]():      dateAndTime + `([.,][0-9]+)?` + offset,
	reflect.TypeFor[metav1.MicroTime](): dateAndTime + `[.,][0-9]{6}` + offset,
}

func main() {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		log.Fatal(err)
	}
	for _, path := range os.Args[1:] {
		if err := rewrite(path, scheme.KnownTypes(v1alpha1.GroupVersion)); err != nil {
			log.Fatalf("%s: %v", path, err)
		}
	}
}

func rewrite(path string, kinds map[string]reflect.Type) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var crd unstructured.Unstructured
	if err := yaml.Unmarshal(data, &crd); err != nil {
		return err
	}
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	if kinds[kind] == nil {
		return fmt.Errorf("kind %q has no Go type", kind)
	}
	versions, _ := child(crd.Object, "spec")["versions"].([]any)
	if len(versions) != 1 {
		return errors.New("it must have one version")
	}
	version, _ := versions[0].(map[string]any)
	tighten(child(child(version, "schema"), "openAPIV3Schema"), kinds[kind])
	if data, err = yaml.Marshal(crd.Object); err != nil {
		return err
	}
	return os.WriteFile(path, append([]byte("---\n"), data...), 0o644)
}

func tighten(schema map[string]any, t reflect.Type) {
	if schema == nil {
		return
	}
	if pattern, isTime := timePatterns[t]; isTime {
		schema["pattern"] = pattern
		return
	}
	switch t.Kind() {
	case reflect.Pointer:
		tighten(schema, t.Elem())
	case reflect.Slice:
		tighten(child(schema, "items"), t.Elem())
	case reflect.Map:
		tighten(child(schema, "additionalProperties"), t.Elem())
	case reflect.Struct:
		tightenFields(schema, t)
	case reflect.Int32:
		// Older API servers ignore the format int32.
		for key, bound := range map[string]int64{"minimum": math.MinInt32, "maximum": math.MaxInt32} {
			if schema[key] == nil {
				schema[key] = bound
			}
		}
	}
}

func tightenFields(schema map[string]any, t reflect.Type) {
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous && name == "" {
			tighten(schema, field.Type)
		} else {
			tighten(child(child(schema, "properties"), name), field.Type)
		}
	}
}

// child is nil if the object has none of that name.
func child(object map[string]any, name string) map[string]any {
	found, _ := object[name].(map[string]any)
	return found
}
