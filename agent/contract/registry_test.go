package contract

import (
	"bytes"
	"io"
	"io/fs"
	"strings"
	"testing"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/disk"
)

func TestRegistryValuesKeepTheirTypeAndBytes(t *testing.T) {
	m := onMachine(t)
	const top, key = `SOFTWARE\` + name, `SOFTWARE\` + name + `\a b/é`
	_, err := m.Registry.Value(key, "")
	m.wantError("reading in a missing key", err, fs.ErrNotExist)
	m.must(m.Registry.DeleteValue(key, ""))

	values := map[string]host.RegistryData{
		"": {Type: 1, Data: []byte{0, 0}}, "Empty": {Type: 3}, "Long": {Type: 3, Data: bytes.Repeat([]byte{7}, 5000)},
		`C:\Number`: {Type: 4, Data: []byte{255, 255, 255, 255}},
	}
	for valueName, want := range values {
		m.must(m.Registry.SetValue(key, valueName, want))
		got, err := m.Registry.Value(strings.ToUpper(key), strings.ToUpper(valueName))
		if err != nil || got.Type != want.Type || !bytes.Equal(got.Data, want.Data) {
			t.Errorf("%q is %v, want %v: %v", valueName, got, want, err)
		}
	}
	deleteKey := func(path string, want bool) {
		t.Helper()
		gone, err := m.Registry.DeleteKeyIfEmpty(path)
		m.must(err)
		if exists, err := m.Registry.HasKey(path); gone != want || exists == want || err != nil {
			t.Errorf("%s: gone %t, exists %t: %v", path, gone, exists, err)
		}
	}
	deleteKey(key, false)
	for valueName := range values {
		m.must(m.Registry.DeleteValue(key, valueName))
		_, err := m.Registry.Value(key, valueName)
		m.wantError("reading a deleted value", err, fs.ErrNotExist)
	}
	deleteKey(top, false)
	deleteKey(key, true)
	deleteKey(top, true)
	deleteKey(top, true)
}

func TestCreateOpensNoFileThatIsThere(t *testing.T) {
	m := onMachine(t)
	path := m.write("secret", "old")
	_, err := m.Files.Create(path, "")
	m.wantError("creating it again", err, fs.ErrExist)

	m.must(m.disk.Write(disk.Temporary(path), []byte("left by a power cut")))
	m.must(m.disk.FillAs(path, host.SecretFileSDDL, func(w io.Writer) error {
		_, err := io.WriteString(w, "new")
		return err
	}))
	if got := m.read(path); got != "new" {
		t.Errorf("the file holds %q", got)
	}
}
