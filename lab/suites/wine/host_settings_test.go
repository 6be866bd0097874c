//go:build wine

package wine

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

func TestTheRealAgentWritesRepairsAndRemovesFilesAndRegistryValues(t *testing.T) {
	const (
		theirs, licence, archive = `C:\tools\theirs.ini`, `C:\Program Files\José\licence.key`, `C:\tools\new\setup.zip`
		top, newKey              = `HKLM\SOFTWARE\Contoso`, `HKLM\SOFTWARE\Contoso\App\Settings`
	)
	e := labtest.Shared(t)
	meta := metav1.ObjectMeta{Namespace: lab.Namespace, Name: e.Pool + "-files", Labels: lab.UsableByPools()}
	url, digest, err := e.Downloads.Publish("setup.zip", []byte("PK, as it is"))
	e.Must(errors.Join(err, e.Client.Create(e.Ctx, &corev1.Secret{ObjectMeta: meta, Data: map[string][]byte{"key": []byte("\x00\xff")}})))
	e.SetPool(func(pool *v1alpha1.PoolSpec) {
		pool.Host.Files = []v1alpha1.HostFile{
			{Path: theirs, Content: new("ours\r\n")},
			{Path: licence, SecretKeyRef: &v1alpha1.FileSource{Name: meta.Name, Key: "key"}},
			{Path: archive, URL: url, SHA256: digest},
		}
		pool.Host.RegistryValues = []v1alpha1.RegistryValue{
			{Key: top, Name: "Level", Type: v1alpha1.RegistryDWord, Value: new(v1alpha1.RegistryData("4294967295"))},
			{Key: newKey, Type: v1alpha1.RegistryExpandString, Value: new(v1alpha1.RegistryData(`%SystemRoot%\a`))},
			{Key: newKey, Name: "Servers", Type: v1alpha1.RegistryMultiString, Values: []string{"a", "b"}, Live: true},
		}
	})
	h := e.NewHost(lab.HostOptions{})
	reg := func(args ...string) string {
		t.Helper()
		output, err := h.Wine.Run(e.Ctx, "reg", args...)
		e.Must(err)
		return strings.Join(strings.Fields(output), " ")
	}
	e.Must(h.WriteFile(theirs, []byte("theirs")))
	reg("add", top, "/v", "Level", "/d", "theirs", "/f")
	before, registryBefore := snapshot(e, h), reg("query", top, "/s")

	asPlanned := func() error {
		for path, want := range map[string]string{theirs: "ours\r\n", licence: "\x00\xff", archive: "PK, as it is"} {
			if got, err := h.ReadFile(path); string(got) != want {
				return errors.Join(fmt.Errorf("%s holds %q", path, got), err)
			}
		}
		values := reg("query", top, "/s")
		for _, want := range []string{"Level REG_DWORD 0xffffffff", `REG_EXPAND_SZ %SystemRoot%\a`, `Servers REG_MULTI_SZ a\0b`} {
			if !strings.Contains(values, want) {
				return fmt.Errorf("no %s in %s", want, values)
			}
		}
		return nil
	}
	e.List(h)
	e.WaitReady(h)
	e.Must(asPlanned())

	e.Must(errors.Join(h.WriteFile(theirs, []byte("edited")), os.Remove(h.Path(licence)), os.Remove(h.Path(archive))))
	reg("add", top, "/v", "Level", "/t", "REG_DWORD", "/d", "1", "/f")
	reg("delete", top+`\App`, "/f")
	e.Eventually("the repair", asPlanned)

	remove(e, h, before)
	got, err := h.ReadFile(theirs)
	if registry := reg("query", top, "/s"); string(got) != "theirs" || registry != registryBefore {
		t.Errorf("their file holds %q, and the registry %s: %v", got, registry, err)
	}
}
