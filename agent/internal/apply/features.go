package apply

import (
	"context"
	"fmt"
	"slices"

	"github.com/casement-project/casement/api/v1alpha1/reason"
)

// EnsureFeatures enables each feature once, since DISM is slow even with nothing to do.
func (a *Applier) EnsureFeatures(ctx context.Context, names []string) (rebootRequired bool, err error) {
	if a.State.Features == nil {
		a.State.Features = map[string]string{}
	}
	for _, name := range names {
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

// EnablePoolFeatures asks Windows even for those that it has enabled before, since someone may have disabled them.
func (a *Applier) EnablePoolFeatures(ctx context.Context, names []string) (rebootRequired bool, err error) {
	for _, name := range names {
		if a.State.Features[name] == "" {
			delete(a.State.Features, name)
		}
	}
	if rebootRequired, err = a.EnsureFeatures(ctx, names); err != nil {
		return false, reason.HostSettingFailed.Errorf("%w", err)
	}
	return rebootRequired, nil
}

// ConfirmPoolFeatures fails for one that Windows has rolled back in the reboot that it asked for.
func (a *Applier) ConfirmPoolFeatures(ctx context.Context, names []string) error {
	for _, name := range slices.DeleteFunc(slices.Clone(names), func(name string) bool { return a.State.Features[name] == "" }) {
		if rebootRequired, err := a.EnablePoolFeatures(ctx, []string{name}); err != nil {
			return err
		} else if rebootRequired {
			return reason.HostSettingFailed.Errorf(`the feature %s still needs a reboot; C:\Windows\Logs\CBS\CBS.log says why`, name)
		}
	}
	return nil
}
