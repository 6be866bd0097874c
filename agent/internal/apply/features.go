package apply

import (
	"context"
	"fmt"

	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// EnsureFeatures enables each feature once, since DISM is slow even with nothing to do.
func (a *Applier) EnsureFeatures(ctx context.Context, plan *casementv1.Plan) (rebootRequired bool, err error) {
	if a.State.Features == nil {
		a.State.Features = map[string]string{}
	}
	for _, name := range plan.GetFeatures() {
		boot, known := a.State.Features[name]
		if known && (boot == "" || boot == a.Info.BootID) {
			rebootRequired = rebootRequired || boot != ""
			continue
		}
		// After its reboot a feature is asked for again: Windows may have rolled it back.
		reboot, err := a.System.EnableFeature(ctx, name)
		if err != nil {
			return false, fmt.Errorf("enabling the feature %s: %w", name, err)
		}
		a.State.Features[name] = ""
		if reboot {
			a.State.Features[name], rebootRequired = a.Info.BootID, true
		}
		if err := a.Save(); err != nil {
			return false, err
		}
		a.Changed("enabled the feature %s", name)
	}
	return rebootRequired, nil
}
