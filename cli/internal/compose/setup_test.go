package compose

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/casement-project/casement/internal/bus"
	"github.com/casement-project/casement/internal/natsd"
)

func TestAKubeconfigThatCannotWorkInAContainerIsRefused(t *testing.T) {
	for want, api := range map[string]*rest.Config{
		"https://127.0.0.1:6443, which in a container": {Host: "https://127.0.0.1:6443"},
		"https://localhost, which in a container":      {Host: "https://localhost"},
		"the program kubelogin":                        {Host: "https://cluster.test", ExecProvider: &clientcmdapi.ExecConfig{Command: "kubelogin"}},
	} {
		if _, err := Open(t.TempDir(), "casement", api); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestNATSGetsTheChartsPermissionsAndKeepsItsPasswords(t *testing.T) {
	v := &Volumes{dir: t.TempDir()}
	check(t, v.writeNATS())
	passwords := map[bus.User]string{}
	for user, name := range passwordFiles {
		password, err := os.ReadFile(filepath.Join(v.dir, name))
		check(t, err)
		passwords[user] = string(password)
	}
	check(t, v.writeNATS())

	got, err := server.ProcessConfigFile(filepath.Join(v.dir, "nats/nats.conf"))
	check(t, err)
	if !got.JetStream || len(got.Users) != len(passwords) {
		t.Errorf("JetStream is %t, with %d users", got.JetStream, len(got.Users))
	}
	for _, user := range got.Users {
		name := bus.User(user.Username)
		options, err := natsd.Options("", map[bus.User]string{name: passwords[name]})
		check(t, err)
		have, want := user.Permissions, options.Users[0].Permissions
		if user.Password != passwords[name] || !reflect.DeepEqual(have.Publish, want.Publish) ||
			!reflect.DeepEqual(have.Subscribe, want.Subscribe) || (have.Response == nil) != (want.Response == nil) {
			t.Errorf("%s has another password or other permissions: %+v", name, have)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
