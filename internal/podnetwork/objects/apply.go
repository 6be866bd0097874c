package objects

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/internal/podnetwork"
)

// restartPatch is what kubectl rollout restart sends.
const restartPatch = `{"spec":{"template":{"metadata":{"annotations":{"kubectl.kubernetes.io/restartedAt":%q}}}}}`

// Apply makes the findings' fixes, with one write for each object, and calls done after each.
// It tries them all as a dry run first, so that a missing permission does not leave the network half changed.
func Apply(ctx context.Context, c client.Client, findings podnetwork.Findings, done func(podnetwork.Object)) error {
	fixes, err := mergeByObject(findings)
	if err != nil {
		return err
	}
	for _, fix := range fixes {
		if err := write(ctx, client.NewDryRunClient(c), fix); err != nil {
			return fmt.Errorf("nothing was changed, since %s cannot be: %w", fix.Object, err)
		}
	}
	for _, fix := range fixes {
		if err := write(ctx, c, fix); err != nil {
			return fmt.Errorf("change %s: %w", fix.Object, err)
		}
		done(fix.Object)
	}
	return nil
}

func mergeByObject(findings podnetwork.Findings) ([]podnetwork.Fix, error) {
	var fixes []podnetwork.Fix
	for _, finding := range findings.Only(podnetwork.Fixable) {
		fix := finding.Fix
		if fix.Restart {
			fix.Patch = fmt.Sprintf(restartPatch, time.Now().Format(time.RFC3339))
		}
		i := slices.IndexFunc(fixes, func(other podnetwork.Fix) bool { return other.Object == fix.Object })
		if i < 0 {
			fixes = append(fixes, fix)
			continue
		}
		merged, err := jsonpatch.MergeMergePatches([]byte(fixes[i].Patch), []byte(fix.Patch))
		if err != nil {
			return nil, err
		}
		fixes[i].Patch = string(merged)
	}
	return fixes, nil
}

func write(ctx context.Context, c client.Client, fix podnetwork.Fix) error {
	object := newObject(fix.Object)
	err := c.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(fix.Patch)))
	if !fix.Create || !apierrors.IsNotFound(err) {
		return err
	}
	if err := json.Unmarshal([]byte(fix.Patch), &object.Object); err != nil {
		return err
	}
	if strings.HasPrefix(fix.Object.Kind, "IPAMConfig") {
		// Calico's default while the object is missing. Left out, it would mean false and no node would get a block.
		if err := unstructured.SetNestedField(object.Object, true, "spec", "autoAllocateBlocks"); err != nil {
			return err
		}
	}
	return c.Create(ctx, object)
}

func newObject(name podnetwork.Object) *unstructured.Unstructured {
	object := new(unstructured.Unstructured)
	object.SetAPIVersion(name.APIVersion)
	object.SetKind(name.Kind)
	object.SetNamespace(name.Namespace)
	object.SetName(name.Name)
	return object
}
