package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/bus"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/internal/child"
	"github.com/casement-project/casement/lab/labtest"
)

func TestServeJoinsAndRemovesAHostInABareCluster(t *testing.T) {
	e := labtest.Own(t, lab.Options{Bare: true})
	env, err := e.Env(e.Ctx)
	e.Must(err)
	dataDir, logFile, poolFile := filepath.Join(e.Dir, "serve"), filepath.Join(e.Dir, "logs", "serve.log"), filepath.Join(e.Dir, "pool.yaml")
	pool, err := yaml.Marshal(v1alpha1.WindowsPool{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "WindowsPool"},
		ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.DefaultPool}, Spec: e.PoolSpec(),
	})
	e.Must(errors.Join(err, os.WriteFile(poolFile, pool, 0o600)))

	// Without --key-dir, the key must come from the Secret.
	flags := slices.DeleteFunc(e.ConfiguratorFlags(), func(flag string) bool { return strings.HasPrefix(flag, "--key-dir") })
	natsAddress := e.Address + ":14222"
	serve, err := child.Start(logFile, env, filepath.Join(e.Dir, "bin", "casement"), append([]string{
		"serve", "--data-dir=" + dataDir, "--pool=" + poolFile,
		"--nats-address=" + natsAddress, "--http-address=" + e.Address + ":18000", "--admin-listen=" + e.Address + ":18001",
	}, flags...)...)
	e.Must(err)
	t.Cleanup(func() {
		if serve.Kill(); t.Failed() {
			t.Log(child.Tail(logFile, 40))
		}
	})

	host := e.Join(1)[0]
	e.Deploy(1, nil)
	e.Unlist(host)
	e.WaitGone(host)

	password, err := os.ReadFile(filepath.Join(dataDir, "nats-reader-password"))
	e.Must(err)
	secret := strings.TrimSpace(string(password))
	if log := child.Tail(logFile, 10000); strings.Contains(log, secret) || !strings.Contains(log, "--user reader") {
		t.Error("the log must say how to connect as the reader, without the password")
	}
	nc, err := nats.Connect(natsAddress, nats.UserInfo(string(bus.Reader), secret))
	e.Must(err)
	defer nc.Close()
	js, err := jetstream.New(nc)
	e.Must(err)
	stream, err := js.Stream(e.Ctx, bus.EventsStream)
	e.Must(err)
	for _, sender := range []bus.User{bus.Watcher, bus.Configurator(v1alpha1.DefaultSite), bus.Drainer, bus.Approver} {
		info, err := stream.Info(e.Ctx, jetstream.WithSubjectFilter(bus.EventSubject("*", sender, "*")))
		if e.Must(err); len(info.State.Subjects) == 0 {
			t.Errorf("no event came from %s", sender)
		}
	}
	serve.Signal(syscall.SIGTERM)
	e.Must(serve.Wait())
}
