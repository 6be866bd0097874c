// Package celrules evaluates a CRD's CEL rules with the API server's library.
// It is apart from package inventory so that the services do not link the interpreter.
package celrules

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// Compile returns a check that fills in an object's defaults, and applies the rules as on its creation.
func Compile(structure *schema.Structural) func(object map[string]any) []error {
	validator := cel.NewValidator(structure, true, celconfig.PerCallLimit)
	return func(object map[string]any) []error {
		defaulting.Default(object, structure)
		failures, _ := validator.Validate(context.Background(), nil, structure, object, nil, celconfig.RuntimeCELCostBudget)
		var errs []error
		for _, failure := range failures {
			errs = append(errs, withoutValue(failure))
		}
		return errs
	}
}

// withoutValue leaves out the refused value, which may be a URL with a password.
func withoutValue(failure *field.Error) error {
	var root *field.Path
	if failure.Field == root.String() {
		return errors.New(failure.Detail)
	}
	return fmt.Errorf("%s: %s", failure.Field, failure.Detail)
}
