package inventory

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"sigs.k8s.io/yaml"

	"github.com/casement-project/casement/deploy/helm"
	"github.com/casement-project/casement/internal/plan"
)

// crdSchema checks an object as the API server would.
type crdSchema struct {
	structure *schema.Structural
	openAPI   *spec.Schema
}

var (
	hostSchema = sync.OnceValues(func() (*crdSchema, error) { return loadSchema("windowshosts") })
	poolSchema = sync.OnceValues(func() (*crdSchema, error) { return loadSchema("windowspools") })
)

var percentage = regexp.MustCompile(`^(100|[1-9][0-9]?)%$`)

// celRules holds each CEL rule of the CRDs in Go, which spares every binary a CEL interpreter.
// A test fails when the CRDs gain a rule that is not here.
var celRules = withCredentialRules(map[string]func(self any) bool{
	"isIP(self)": func(self any) bool {
		s, _ := self.(string)
		return checkIP(s) == nil
	},
	"!has(self.url) || has(self.sha256) || has(self.sha256URL)": func(self any) bool {
		fields, _ := self.(map[string]any)
		return fields["url"] == nil || fields["sha256"] != nil || fields["sha256URL"] != nil
	},
	"type(self) == int ? self >= 1 : self.matches('^(100|[1-9][0-9]?)%$')": func(self any) bool {
		n, _ := self.(int64)
		s, _ := self.(string)
		return n >= 1 || percentage.MatchString(s)
	},
	"self.metadata.name.size() <= 63 && !self.metadata.name.contains('.')": func(self any) bool {
		fields, _ := self.(map[string]any)
		name, _, _ := unstructured.NestedString(fields, "metadata", "name")
		return len(name) <= 63 && !strings.Contains(name, ".")
	},
})

// withCredentialRules adds the rules that refuse credentials in a URL. Offline there is no stored value to let stand.
func withCredentialRules(rules map[string]func(self any) bool) map[string]func(self any) bool {
	add := func(field, empty, condition string, holds func(value string) bool) {
		rules[fmt.Sprintf("%s || oldSelf.?%s.orValue(%s) == self.%[2]s", condition, field, empty)] = func(self any) bool {
			fields, _ := self.(map[string]any)
			return fields[field] == nil || holds(fmt.Sprint(fields[field]))
		}
	}
	noLogin := func(value string) bool { return !strings.Contains(value, "@") }
	for _, field := range []string{"url", "sha256URL", "mirror", "wmco"} {
		add(field, "'unset'", fmt.Sprintf("!has(self.%s) || self.%[1]s.matches('%s')", field, plan.PublicURL), plan.PublicURL.MatchString)
	}
	for _, field := range []string{"httpProxy", "httpsProxy"} {
		add(field, "'unset'", fmt.Sprintf("!has(self.%s) || !self.%[1]s.contains('@')", field), noLogin)
	}
	add("mirrors", "[]", "self.mirrors.all(m, !m.contains('@'))", noLogin)
	return rules
}

func loadSchema(resource string) (*crdSchema, error) {
	data, err := helm.Files.ReadFile("crds/casement.dev_" + resource + ".yaml")
	if err != nil {
		return nil, err
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(data, &crd); err != nil {
		return nil, err
	}
	var props apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, &props, nil); err != nil {
		return nil, err
	}
	structure, err := schema.NewStructural(&props)
	if err != nil {
		return nil, err
	}
	return &crdSchema{structure: structure, openAPI: structure.ToKubeOpenAPI()}, nil
}

// check takes an object as decoded from JSON, and drops its nulls as the API server does.
func (s *crdSchema) check(object map[string]any) []error {
	errs := walk("", s.structure, object)
	for _, err := range validate.NewSchemaValidator(s.openAPI, nil, "", strfmt.Default).Validate(object).Errors {
		errs = append(errs, errors.New(strings.TrimPrefix(strings.Replace(err.Error(), " in body ", " ", 1), ".")))
	}
	for _, err := range listtype.ValidateListSetsAndMaps(nil, s.structure, object) {
		errs = append(errs, err)
	}
	slices.SortFunc(errs, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return errs
}

// walk drops nulls and applies the CEL rules, from the leaves up.
func walk(path string, s *schema.Structural, value any) (errs []error) {
	switch v := value.(type) {
	case map[string]any:
		maps.DeleteFunc(v, func(_ string, field any) bool { return field == nil })
		for name, field := range v {
			if property, ok := s.Properties[name]; ok {
				errs = append(errs, walk(strings.TrimPrefix(path+"."+name, "."), &property, field)...)
			}
		}
	case []any:
		for i := 0; s.Items != nil && i < len(v); i++ {
			errs = append(errs, walk(fmt.Sprintf("%s[%d]", path, i), s.Items, v[i])...)
		}
	}
	for _, rule := range s.XValidations {
		if holds, known := celRules[rule.Rule]; known && !holds(value) {
			errs = append(errs, errors.New(strings.TrimPrefix(path+": "+rule.Message, ": ")))
		}
	}
	return errs
}
