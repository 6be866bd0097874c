package inventory

import (
	"fmt"
	"strings"
	"testing"

	"github.com/casement-project/casement/api/v1alpha1"
)

func TestATemplateLeftUnfilledIsRefusedByName(t *testing.T) {
	for _, unfilled := range []string{
		"${WINDOWS_USER}", "${user:-me}", "$(user)", "{{ .Values.user }}", "{{user}}", "<username>", "<no value>", "<%= user %>",
		"%USERNAME%", "$WINDOWS_USER", "$env:USERNAME", "#{user}", "__USER__",
	} {
		errs := []error{
			parseEntry("win-1", []byte("username="+unfilled)).Err,
			parseEntry("win-1", []byte(`username=CORP\`+unfilled)).Err,
			parseEntry("win-1", []byte("username=a\nport="+unfilled)).Err,
			parseEntry("win-1", []byte("username=a\nhostKey="+unfilled)).Err,
			parseEntry(unfilled, []byte("username=a")).Err,
			ValidateHost(v1alpha1.HostSpec{Address: "win-1", User: unfilled}),
			ValidateHost(v1alpha1.HostSpec{Address: "win-1", HostKey: unfilled}),
		}
		for i, err := range errs {
			if !strings.Contains(fmt.Sprint(err), fmt.Sprintf("placeholder %q", unfilled)) {
				t.Errorf("%s, in place %d: got %v", unfilled, i, err)
			}
		}
	}
	for _, value := range []string{"${ENTRY}", "{{ entry }}"} {
		file := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: windows-instances}\ndata:\n  win-1: " + value
		if got := fmt.Sprint(ReadManifests("f", strings.NewReader(file)).Faults); !strings.Contains(got, "placeholder") {
			t.Errorf("%s: got %s", value, got)
		}
	}
}

func TestANameThatOnlyLooksLikeATemplateIsValid(t *testing.T) {
	for _, user := range []string{"svc$", `CORP\GMSA$`, "$jsmith", "A$AP", "__vmware_user__", "100%", "ops (old)"} {
		if e := parseEntry("win-1", []byte("username="+user)); e.Err != nil {
			t.Errorf("%s: %v", user, e.Err)
		}
	}
}
