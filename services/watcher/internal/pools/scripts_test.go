package pools

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/casement-project/casement/api/v1alpha1/reason"
)

const sensorScript = "host: {scripts: [{name: a, script: one, timeout: 1m, env: [{name: T, secretKeyRef: {name: sensor, key: token}}]}]}"

func TestAScriptGetsItsSecretsPresentValueWhichIsNeverStored(t *testing.T) {
	first := resolveYAML(t, sensorScript, Inputs{}, labelledSecret("sensor", map[string]string{"token": "hunter1"}))
	secret := labelledSecret("sensor", map[string]string{"token": "hunter2\n"})
	longer := resolveYAML(t, strings.Replace(sensorScript, "1m", "2m", 1), Inputs{Catalog: first.Catalog}, secret)
	if longer.Fault.Found() || longer.RevisionName() != first.RevisionName() {
		t.Fatalf("revision %s became %s: %v", first.RevisionName(), longer.RevisionName(), longer.Fault)
	}
	// A host that joins during a halt runs the script of an earlier revision.
	later := resolveYAML(t, "host: {scripts: [{name: a, script: two}]}", Inputs{Catalog: longer.Catalog}, secret)
	for _, target := range []*Target{longer, later} {
		got := target.ScriptSettings(first.Revision.Scripts[0])
		if !slices.Equal(got.Env, []string{"T=hunter2"}) || got.Timeout != 2*time.Minute || got.Err != nil {
			t.Errorf("got %+v", got)
		}
	}
	if stored, err := json.Marshal(later.Catalog); err != nil || strings.Contains(string(stored), "hunter") {
		t.Errorf("%s is stored: %v", stored, err)
	}
}

func TestAScriptGetsNoSecretThatIsNotLabelledForPools(t *testing.T) {
	secret := labelledSecret("sensor", map[string]string{"token": "hunter2"})
	good := resolveYAML(t, sensorScript, Inputs{}, secret)
	secret.Labels = nil
	target := resolveYAML(t, sensorScript, Inputs{Catalog: good.Catalog}, secret)
	got := target.ScriptSettings(good.Revision.Scripts[0])
	if target.Fault.Code != reason.PoolInvalid || !strings.Contains(target.Fault.Message, "not labelled") || got.Err == nil || got.Env != nil {
		t.Errorf("the pool has %v, and the script %+v", target.Fault, got)
	}
}
