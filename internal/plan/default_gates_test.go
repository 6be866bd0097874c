package plan_test

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"
)

func TestOnOpenShiftAGateIsNamedOnlyWhileAnAllowedBinaryNeedsIt(t *testing.T) {
	firstKey, _ := resolveOnAzure(t, "v1.32.8", `{}`)
	for server, want := range map[string][]string{
		"v1.32.8":          {"NodeLogQuery", "WinDSR", "WinOverlay"},
		"v1.35.5+03c5938":  {"NodeLogQuery", "WinDSR", "WinOverlay"},
		"v1.36.2":          {"NodeLogQuery"},
		"v1.38.0":          {"NodeLogQuery"},
		"v1.39.0-rc.1+abc": nil,
	} {
		key, r := resolveOnAzure(t, server, `{}`)
		var config struct{ FeatureGates map[string]bool }
		for _, content := range []string{fileNamed(t, r.Files, "kubelet.json").Content, r.Overlay.Templates[0].Content} {
			if err := json.Unmarshal([]byte(content), &config); err != nil {
				t.Fatal(err)
			}
		}
		if got := slices.Sorted(maps.Keys(config.FeatureGates)); !slices.Equal(got, want) {
			t.Errorf("on %s the gates are %v, want %v", server, got, want)
		}
		if key != firstKey {
			t.Errorf("upgrading the control plane to %s would drain the nodes", server)
		}
	}
}
