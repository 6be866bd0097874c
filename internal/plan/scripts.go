package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/casement-project/casement/api/v1alpha1"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

const (
	// maxScriptBytes lets a revision's scripts and files share one Secret.
	maxScriptBytes = 256 << 10
	// maxVariableBytes lets a script's variables fit in one request. Windows itself stops at 32,767 characters.
	maxVariableBytes = 16 << 10
	maxScriptTimeout = 24 * time.Hour
)

// Script is one version of a pool's script. Its text is kept apart, with the files' contents.
type Script struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
	// Timeout and Env are the last that the pool gave this version. They run nothing again, so they are not in the revision's name.
	Timeout time.Duration             `json:"timeout,omitempty"`
	Env     []v1alpha1.ScriptVariable `json:"env,omitempty"`
}

// HostName is what a host calls the script and its log, which keeps it apart from services and hooks.
func (s Script) HostName() string { return "script-" + s.Name }

// Version tells one text of a script from another.
func (s Script) Version() string { return s.Name + "/" + s.SHA256 }

// scriptText leaves out what an editor or a checkout changes, since that must not drain a pool and run an installer again.
func scriptText(script v1alpha1.HostScript) []byte {
	text := strings.ReplaceAll(strings.TrimPrefix(script.Script, "\uFEFF"), "\r\n", "\n")
	return []byte(strings.TrimRight(text, "\r\n") + "\n")
}

// setScripts follows the files, with whose contents the texts are kept.
func (in *Inputs) setScripts(scripts []v1alpha1.HostScript) {
	in.Host.Scripts, in.Scripts = nil, nil
	for _, given := range scripts {
		text := scriptText(given)
		script := Script{Name: given.Name, SHA256: sha256Of(text)}
		if in.contents == nil {
			in.contents = FileContents{}
		}
		in.contents[script.SHA256] = text
		in.Scripts = append(in.Scripts, script)
	}
}

// WithScriptSettings returns the revision with the timeouts and variables of the scripts that it was made from.
func (r *Revision) WithScriptSettings(given []v1alpha1.HostScript) *Revision {
	if len(r.Scripts) == 0 {
		return r
	}
	whole := *r
	whole.Scripts = slices.Clone(r.Scripts)
	for i, script := range given {
		whole.Scripts[i].Timeout, whole.Scripts[i].Env = script.TimeLimit(), script.Env
	}
	return &whole
}

// FindScript returns nil if the revision, which may be nil, has no script of that name.
func (r *Revision) FindScript(name string) *Script {
	if r == nil {
		return nil
	}
	if i := slices.IndexFunc(r.Scripts, func(s Script) bool { return s.Name == name }); i >= 0 {
		return &r.Scripts[i]
	}
	return nil
}

func (r *Revision) renderScripts() (rendered []*casementv1.Script) {
	for _, s := range r.Scripts {
		rendered = append(rendered, &casementv1.Script{Name: s.HostName(), Sha256: s.SHA256})
	}
	return rendered
}

// addScriptPages shows a variable's source, and never its value.
func (r *Revision) addScriptPages(pages map[string]page) {
	var order []string
	for _, s := range r.Scripts {
		heading := lines("timeout", s.Timeout.String())
		for _, v := range s.Env {
			heading += fmt.Sprintf("env %s from Secret %s, key %s\n", v.Name, v.SecretKeyRef.Name, v.SecretKeyRef.Key)
		}
		pages["script "+s.Name] = newPage(heading + "\n" + string(r.Contents[s.SHA256]))
		order = append(order, s.Name)
	}
	if len(order) > 0 {
		pages["scripts"] = newPage(lines("run", order...))
	}
}

func validateScripts(scripts []v1alpha1.HostScript) error {
	var errs []error
	var names []string
	total := 0
	for i, script := range scripts {
		field := fmt.Sprintf("spec.host.scripts[%d]", i)
		if slices.Contains(names, script.Name) {
			errs = append(errs, fmt.Errorf("%s: an earlier script is named %s too", field, script.Name))
		}
		names = append(names, script.Name)
		if strings.TrimSpace(string(scriptText(script))) == "" {
			errs = append(errs, fmt.Errorf("%s.script is blank", field))
		}
		if strings.ContainsRune(script.Script, 0) {
			errs = append(errs, fmt.Errorf("%s.script has NUL characters, as when a UTF-16 file is read as UTF-8", field))
		}
		if limit := script.Timeout.Or(0); script.Timeout != nil && (limit < time.Second || limit > maxScriptTimeout) {
			errs = append(errs, fmt.Errorf("%s.timeout must be from 1s to 24h", field))
		}
		errs = append(errs, ValidateScriptEnv(field+".env", script.Env))
		total += len(script.Script)
	}
	if total > maxScriptBytes {
		errs = append(errs, fmt.Errorf("spec.host.scripts hold %d bytes, and the limit is %d KiB: call a long script from spec.host.files",
			total, maxScriptBytes>>10))
	}
	return errors.Join(errs...)
}

// ValidateScriptEnv checks the variables that are in a field of a pool.
func ValidateScriptEnv(field string, env []v1alpha1.ScriptVariable) error {
	var errs []error
	var names []string
	for i, variable := range env {
		if containsFold(names, variable.Name) {
			errs = append(errs, fmt.Errorf("%s[%d]: %s is set twice; Windows ignores letter case", field, i, variable.Name))
		}
		names = append(names, variable.Name)
	}
	return errors.Join(errs...)
}

// Variable reads the value of a script's variable.
func (d SecretData) Variable(key string) (string, error) {
	_, found := d[key]
	switch value := d.line(key); {
	case !found:
		return "", fmt.Errorf("has no key %s", key)
	case len(value) > maxVariableBytes:
		return "", fmt.Errorf("has over %d KiB under the key %s, too much for a variable: use spec.host.files", maxVariableBytes>>10, key)
	case !utf8.ValidString(value) || strings.ContainsRune(value, 0):
		return "", fmt.Errorf("must have text under the key %s, since it is a script's variable: for bytes, use spec.host.files", key)
	default:
		return value, nil
	}
}
