package compose

import (
	"maps"
	"os"
	"path/filepath"
	"testing"
)

func TestTheKeysDirectoryFollowsEveryFieldOfTheSecret(t *testing.T) {
	v := &Volumes{dir: t.TempDir()}
	check(t, v.writeKeys(nil))
	for _, want := range []map[string]string{
		{"private-key.pem": "a", "dmz.pem": "b"},
		{"dmz.pem": "c", "previous-dmz.pem": "b"},
		{},
	} {
		fields, got := map[string][]byte{}, map[string]string{}
		for name, key := range want {
			fields[name] = []byte(key)
		}
		check(t, v.writeKeys(fields))
		files, err := os.ReadDir(filepath.Join(v.dir, keysDir))
		check(t, err)
		for _, file := range files {
			key, err := os.ReadFile(filepath.Join(v.dir, keysDir, file.Name()))
			check(t, err)
			got[file.Name()] = string(key)
		}
		if !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}
