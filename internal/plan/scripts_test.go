package plan

import (
	"strings"
	"testing"

	"github.com/casement-project/casement/api/v1alpha1"
)

func planScripts(t *testing.T, scripts ...v1alpha1.HostScript) Contents {
	t.Helper()
	planned := planHost(t, v1alpha1.HostSettings{Scripts: scripts}, nil)
	planned.Revision = planned.Revision.WithScriptSettings(scripts)
	return planned
}

func fromSecret(names ...string) (env []v1alpha1.ScriptVariable) {
	for _, name := range names {
		env = append(env, v1alpha1.ScriptVariable{Name: name, SecretKeyRef: v1alpha1.FileSource{Name: "sensor", Key: "token"}})
	}
	return env
}

func TestOnlyAScriptsNameTextAndPlaceMakeARevision(t *testing.T) {
	type scripts = []v1alpha1.HostScript
	a, b := v1alpha1.HostScript{Name: "a", Script: "one\ntwo\n"}, v1alpha1.HostScript{Name: "b", Script: "three"}
	base := planScripts(t, a, b)
	for name, c := range map[string]struct {
		scripts scripts
		rolls   bool
		shown   string
	}{
		"as Notepad saves it":  {scripts{{Name: "a", Script: "\uFEFFone\r\ntwo\r\n\r\n"}, b}, false, ""},
		"with no last newline": {scripts{{Name: "a", Script: "one\ntwo"}, b}, false, ""},
		"a timeout":            {scripts{{Name: "a", Script: a.Script, Timeout: new(v1alpha1.Duration("1h"))}, b}, false, "+timeout 1h0m0s"},
		"a variable":           {scripts{{Name: "a", Script: a.Script, Env: fromSecret("T")}, b}, false, "+env T from Secret sensor, key token"},
		"the text":             {scripts{{Name: "a", Script: "one\n2\n"}, b}, true, "-two\n+2\n"},
		"the name":             {scripts{{Name: "c", Script: a.Script}, b}, true, "+++ script c"},
		"the order":            {scripts{b, a}, true, "+++ scripts\n"},
		"none":                 {nil, true, "-three"},
	} {
		changed := planScripts(t, c.scripts...)
		rolls, diff := changed.Revision.Name != base.Revision.Name, Diff(base, changed)
		if rolls != c.rolls || !strings.Contains(diff, c.shown) || (diff == "") != (c.shown == "") {
			t.Errorf("%s: rolls: %t, with the diff\n%s", name, rolls, diff)
		}
	}
}

func TestScriptsThatAreRefused(t *testing.T) {
	long := strings.Repeat("x", 60<<10)
	for want, scripts := range map[string][]v1alpha1.HostScript{
		"scripts[1]: an earlier script is named a": {{Name: "a", Script: "x"}, {Name: "a", Script: "y"}},
		"scripts[0].script is blank":               {{Name: "a", Script: "\uFEFF \r\n"}},
		"UTF-16":                                   {{Name: "a", Script: "x\x00y\x00"}},
		"timeout must be from 1s":                  {{Name: "a", Script: "x", Timeout: new(v1alpha1.Duration("0s"))}},
		"to 24h":                                   {{Name: "a", Script: "x", Timeout: new(v1alpha1.Duration("25h"))}},
		"scripts[0].env[1]: token is set twice":    {{Name: "a", Script: "x", Env: fromSecret("TOKEN", "token")}},
		"the limit is 256 KiB": {
			{Name: "a", Script: long}, {Name: "b", Script: long}, {Name: "c", Script: long}, {Name: "d", Script: long}, {Name: "e", Script: long},
		},
	} {
		wantFault(t, Validate(v1alpha1.PoolSpec{Host: v1alpha1.HostSettings{Scripts: scripts}}), want)
	}
}

func TestAVariableIsTextWithoutItsFilesLastLineEnd(t *testing.T) {
	for stored, want := range map[string]string{"a b": "a b", "\uFEFFa\r\n": "a", "\xff\xfea\x00\r\x00\n\x00": "a", "a\nb\n": "a\nb", "": ""} {
		if got, err := (SecretData{"k": []byte(stored)}).Variable("k"); got != want || err != nil {
			t.Errorf("%q gives %q, %v", stored, got, err)
		}
	}
	for want, data := range map[string]SecretData{
		"has no key k": {}, "must have text": {"k": []byte("hunter2\x00\x80")}, "over 16 KiB": {"k": []byte(strings.Repeat("x", 17<<10))},
	} {
		_, err := data.Variable("k")
		wantFault(t, err, want)
	}
}
