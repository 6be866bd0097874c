package plan_test

import (
	"testing"

	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/internal/text/texttest"
)

func TestASecretMadeFromFilesIsReadHoweverTheyWereSaved(t *testing.T) {
	users, passwords, queries := texttest.SavedForms("me\n"), texttest.SavedForms("pässword \n"), texttest.SavedForms("?sig=a\n")
	const want = "me:p%C3%A4ssword%20"
	for form := range users {
		data := plan.SecretData{"username": users[form], "password": passwords[form], "query": queries[form]}
		if got, err := data.Credential(); err != nil || got.User.String() != want || got.Query != "sig=a" {
			t.Errorf("%s: got %q and %q, %v", form, got.User.String(), got.Query, err)
		}
		if got, err := data.ProxyLogin(); err != nil || got.HTTPS.String() != want {
			t.Errorf("%s: got %q for the proxy, %v", form, got.HTTPS.String(), err)
		}
	}
}
