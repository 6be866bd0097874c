package commands

import (
	"strings"
	"testing"
)

func TestValidateChecksScripts(t *testing.T) {
	for scripts, want := range map[string]string{
		`{name: a, script: x, timeout: 1h, env: [{name: T, secretKeyRef: {name: a, key: b}}]}`: "",
		`{name: a, script: x, env: [{name: A=B, secretKeyRef: {name: a, key: b}}]}`:            "env[0].name",

		`{name: a}`:                                  "script",
		`{name: '..\a', script: x}`:                  "scripts[0].name",
		`{name: a, script: x, timeout: 600}`:         "such as 90s",
		`{name: a, script: x, env: [{name: T}]}`:     "secretKeyRef",
		`{name: a, script: x}, {name: a, script: z}`: "an earlier script is named a",
	} {
		pool := poolWithHost("{scripts: [" + scripts + "]}")
		if _, stderr, code := runOffline(t, pool, "validate", "-"); (code == 0) != (want == "") || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit code %d and %q, want %q", scripts, code, stderr, want)
		}
	}
}
