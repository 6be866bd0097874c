package apply

import (
	"fmt"
	"strings"
	"testing"
)

func TestOnlyTheServerOfAKubeconfigChanges(t *testing.T) {
	bootstrap := func(server string) string {
		return fmt.Sprintf(bootstrapForm, `C:\Program Data\ca.crt`, server, strings.Repeat("token", 200))
	}
	for before, want := range map[string]string{
		bootstrap("https://old"):               bootstrap("https://new"),
		bootstrap("https://new"):               "",
		"clusters: [{cluster: {server: old}}]": `clusters: [{cluster: {server: "https://new"}}]` + "\n",
		"clusters: []":                         "",
		"clusters: [":                          "",
		"":                                     "",
	} {
		if got, err := withServer([]byte(before), "https://new"); string(got) != want || err != nil {
			t.Errorf("%q: got %q, %v; want %q", before, got, err, want)
		}
	}
}
