package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/casement-project/casement/api/v1alpha1"
)

func TestAWebhookThatCannotWorkOrWouldExposeItsTokenIsRefused(t *testing.T) {
	for webhook, want := range map[v1alpha1.Webhook]string{
		{URL: "https://lb.example.com/out", Secret: "lb"}: "<nil>",
		{URL: "http://lb.tools.svc:8080/out"}:             "<nil>",
		{URL: "http://127.0.0.1:8080/", Secret: "lb"}:     "<nil>",
		{URL: "http://lb.example.com/", Secret: "lb"}:     `spec.hooks.beforeDrain "lb": a webhook with a Secret needs an https:// URL`,
		{URL: "https://lb example.com/"}:                  "is not a URL",
		{URL: "https://:443/"}:                            "is not a URL",
		{URL: "https://lb.example.com:99999/"}:            "from 1 to 65535",
	} {
		err := Validate(v1alpha1.PoolSpec{Hooks: v1alpha1.Hooks{BeforeDrain: []v1alpha1.Hook{{Name: "lb", Webhook: &webhook}}}})
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%+v: got %v, want %s", webhook, err, want)
		}
	}
}

func TestAWebhooksTokenReadsTheSameHoweverItWasSaved(t *testing.T) {
	for _, saved := range []string{"abc", "abc\n", "\ufeffabc\r\n\r\n", " abc ", "\xff\xfea\x00b\x00c\x00\r\x00\n\x00"} {
		if login, err := (SecretData{"token": []byte(saved)}).WebhookLogin(); err != nil || login.Token != "abc" {
			t.Errorf("%q: got %q, %v", saved, login.Token, err)
		}
	}
	for want, data := range map[string]SecretData{
		"neither the key token": {"Token": []byte("abc")},
		"one line of text":      {"token": []byte("a\nb")},
		"no certificate":        {"ca.crt": []byte("abc")},
	} {
		if _, err := data.WebhookLogin(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestADiffShowsWhatChangesInTheHooks(t *testing.T) {
	before := v1alpha1.Hooks{BeforeRelease: []v1alpha1.Hook{{Name: "warm", Script: "one\ntwo\n"}}}
	after := v1alpha1.Hooks{
		BeforeDrain:   []v1alpha1.Hook{{Name: "lb", Webhook: &v1alpha1.Webhook{URL: "https://lb.example.com/", Secret: "lb"}}},
		BeforeRelease: []v1alpha1.Hook{{Name: "warm", Script: "one\nthree\n"}},
	}
	diff := DiffHooks(before, after)
	for _, line := range []string{
		"+++ hooks.beforeDrain", "+lb: webhook, timeout 10m0s, onFailure Fail", "+  with Secret lb", "-  two", "+  three",
	} {
		if !strings.Contains(diff, line+"\n") {
			t.Errorf("no line %q in:\n%s", line, diff)
		}
	}
	if diff := DiffHooks(after, after); diff != "" {
		t.Errorf("with no change: %s", diff)
	}
}
