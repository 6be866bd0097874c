package bus

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/casement-project/casement/internal/text/texttest"
)

func TestAPasswordFileIsReadHoweverItWasSaved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "password")
	for form, data := range texttest.SavedForms("hunter2\n") {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := readPassword(path); got != "hunter2" || err != nil {
			t.Errorf("%s: got %q, %v", form, got, err)
		}
	}
}
