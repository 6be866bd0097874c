package plan

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/certbundle"
)

var hookSteps = []v1alpha1.Step{v1alpha1.StepBeforeDrain, v1alpha1.StepBeforeRelease}

func validateHooks(hooks v1alpha1.Hooks) error {
	var errs []error
	for _, step := range hookSteps {
		list, field := hooks.At(step)
		seen := map[string]bool{}
		for _, hook := range list {
			err := ValidateHook(hook)
			if seen[hook.Name] {
				err = errors.New("another hook has this name")
			}
			seen[hook.Name] = true
			if err != nil {
				errs = append(errs, fmt.Errorf("spec.hooks.%s %q: %w", field, hook.Name, err))
			}
		}
	}
	return errors.Join(errs...)
}

// ValidateHook reports what the CRD cannot of one hook.
func ValidateHook(hook v1alpha1.Hook) error {
	switch {
	case hook.Timeout != nil && hook.Timeout.Or(0) < time.Second:
		return errors.New("timeout must be at least 1s")
	case hook.Webhook != nil:
		return validateWebhook(*hook.Webhook)
	case hook.Approval != nil:
		return nil
	case hook.Limit() > maxScriptTimeout:
		return errors.New("a script's timeout must be at most 24h")
	case strings.TrimSpace(string(HookScript(hook))) == "":
		return errors.New("script is blank")
	case strings.ContainsRune(hook.Script, 0):
		return errors.New("script has NUL characters, as when a UTF-16 file is read as UTF-8")
	}
	return ValidateScriptEnv("env", hook.Env)
}

// HookScript is the text as a host gets it.
func HookScript(hook v1alpha1.Hook) []byte {
	return scriptText(v1alpha1.HostScript{Script: hook.Script})
}

func validateWebhook(webhook v1alpha1.Webhook) error {
	u, err := url.Parse(webhook.URL)
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" {
		return errors.New("webhook.url is not a URL such as https://lb.example.com/drain")
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
		return errors.New("the port of webhook.url must be from 1 to 65535")
	}
	address, _ := netip.ParseAddr(u.Hostname())
	if u.Scheme == "http" && webhook.Secret != "" && !address.IsLoopback() && u.Hostname() != "localhost" {
		return errors.New("a webhook with a Secret needs an https:// URL")
	}
	return nil
}

// WebhookLogin is what a webhook's Secret holds. Either part may be empty.
type WebhookLogin struct {
	Token string
	// CA, if set, is trusted instead of the system's roots.
	CA string
}

// WebhookLogin reads the Secret that a webhook names.
func (d SecretData) WebhookLogin() (WebhookLogin, error) {
	login := WebhookLogin{Token: strings.TrimSpace(d.line("token")), CA: string(d["ca.crt"])}
	if login == (WebhookLogin{}) {
		return login, errors.New("has neither the key token nor the key ca.crt")
	}
	if _, err := login.Roots(); err != nil {
		return login, errors.New("has no certificate under the key ca.crt")
	}
	return login, d.checkLines("token")
}

// Roots is nil for the system's.
func (l WebhookLogin) Roots() (*x509.CertPool, error) {
	if l.CA == "" {
		return nil, nil
	}
	roots := x509.NewCertPool()
	return roots, certbundle.AddToPool(roots, "ca.crt", []byte(l.CA))
}

// DiffHooks is a unified diff, with the names of Secrets and none of their values. It is empty if nothing changes.
func DiffHooks(before, after v1alpha1.Hooks) string {
	var diff strings.Builder
	for _, step := range hookSteps {
		was, field := before.At(step)
		is, _ := after.At(step)
		diff.WriteString(udiff.Unified("hooks."+field, "hooks."+field, describeHooks(was), describeHooks(is)))
	}
	return diff.String()
}

func describeHooks(hooks []v1alpha1.Hook) string {
	var b strings.Builder
	for _, hook := range hooks {
		policy := v1alpha1.HookFail
		if hook.OnFailure != "" {
			policy = hook.OnFailure
		}
		fmt.Fprintf(&b, "%s: %s, timeout %s, onFailure %s\n", hook.Name, hook.Kind(), hook.Limit(), policy)
		if webhook := hook.Webhook; webhook != nil {
			fmt.Fprintf(&b, "  POST %s\n", webhook.URL)
			if webhook.Secret != "" {
				fmt.Fprintf(&b, "  with Secret %s\n", webhook.Secret)
			}
		}
		for _, variable := range hook.Env {
			fmt.Fprintf(&b, "  with %s from Secret %s, key %s\n", variable.Name, variable.SecretKeyRef.Name, variable.SecretKeyRef.Key)
		}
		for line := range strings.Lines(hook.Script) {
			fmt.Fprintf(&b, "  %s\n", strings.TrimRight(line, "\r\n"))
		}
	}
	return b.String()
}

// HookVersion changes with what a hook does, and not with its timeout, its policy or its Secrets' values.
func HookVersion(hook v1alpha1.Hook) string {
	hook.Timeout = nil
	hook.OnFailure = ""
	return digest(hook)[:8]
}
