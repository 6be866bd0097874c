package pools

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
)

// ScriptSettings are what a run of a script takes beside its text.
type ScriptSettings struct {
	Timeout time.Duration
	// Env is NAME=value, and holds secrets.
	Env []string
	// Err says why the script cannot be run now.
	Err error
}

// ScriptSettings returns those of a script in any of the pool's revisions.
func (t *Target) ScriptSettings(script plan.Script) ScriptSettings {
	if settings, found := t.scripts[script.Version()]; found {
		return settings
	}
	return ScriptSettings{Err: fmt.Errorf("no revision of pool %s has this version of it", t.Pool.Name)}
}

// takeScripts reads the Secrets of earlier revisions too, since a host that joins during a halt gets one of those.
// The pool's fault keeps no drained node from a script whose own Secrets are right.
func (t *Target) takeScripts(in Inputs) {
	for _, revision := range slices.Concat(t.Catalog.Revisions, []*plan.Revision{t.Revision}) {
		if revision == nil {
			continue
		}
		for _, script := range revision.Scripts {
			if t.scripts == nil {
				t.scripts = map[string]ScriptSettings{}
			}
			r := &secretReader{Inputs: in}
			env := r.scriptEnv(script.Env)
			t.scripts[script.Version()] = ScriptSettings{Timeout: script.Timeout, Env: env, Err: errors.Join(r.errs...)}
		}
	}
}

// scriptEnv returns NAME=value for each variable.
func (r *secretReader) scriptEnv(variables []v1alpha1.ScriptVariable) (env []string) {
	for _, variable := range variables {
		s := r.usable(variable.SecretKeyRef.Name)
		if s == nil {
			continue
		}
		value, err := plan.SecretData(s.Data).Variable(variable.SecretKeyRef.Key)
		if err != nil {
			r.failf("the Secret %s %w", s.Name, err)
		}
		env = append(env, variable.Name+"="+value)
	}
	return env
}

// checkScriptEnv makes a missing Secret the pool's fault before any node is drained for the script.
func (r *secretReader) checkScriptEnv(scripts []v1alpha1.HostScript) {
	for _, script := range scripts {
		r.scriptEnv(script.Env)
	}
}

// ScriptSecrets lists the Secrets that the scripts of its revisions name.
func (c Catalog) ScriptSecrets() (names []string) {
	for _, revision := range c.Revisions {
		for _, script := range revision.Scripts {
			for _, variable := range script.Env {
				names = append(names, variable.SecretKeyRef.Name)
			}
		}
	}
	return names
}
