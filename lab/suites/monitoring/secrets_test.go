package monitoring

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/bus"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/internal/pki"
	"github.com/casement-project/casement/lab/labtest"
)

// keyLine is the last whole line of a PEM key. The first lines of two keys may be alike.
func keyLine(pem string) string {
	_, body, _ := strings.Cut(pem, "PRIVATE KEY-----\n")
	body, _, _ = strings.Cut(body, "\n-----END")
	lines := strings.Split(body, "\n")
	return lines[max(len(lines)-2, 0)]
}

// holds also finds a secret inside base64, at each of the three offsets that it may have there.
func holds(text, secret string) bool {
	for offset := range 3 {
		part := secret[offset:]
		if strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(part[:len(part)/3*3]))) {
			return true
		}
	}
	return strings.Contains(text, secret)
}

// catchToken reads the join token from the host's disk as its kubelet starts.
func catchToken(h *lab.Host) <-chan string {
	token := make(chan string, 1)
	catch := sync.OnceFunc(func() {
		defer close(token)
		if config, err := clientcmd.LoadFromFile(h.Path(`C:\var\lib\kubelet\bootstrap-kubeconfig`)); err == nil {
			token <- config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo].Token
		}
	})
	h.Sim.Intercept(func(change simhost.Change) error {
		if len(change.By) > 0 && strings.HasSuffix(change.By[0], `\kubelet.exe`) {
			catch()
		}
		return nil
	})
	return token
}

// recordVersions keeps every version of every object of a kind, as JSON.
func recordVersions(e *labtest.Env, list client.ObjectList) (soFar func() string) {
	watch, err := e.Client.Watch(e.Ctx, list)
	e.Must(err)
	e.T.Cleanup(watch.Stop)
	var versions screen
	go func() {
		for event := range watch.ResultChan() {
			_ = json.NewEncoder(&versions).Encode(event.Object) // It came from JSON.
		}
	}()
	return versions.String
}

func filesOf(e *labtest.Env, h *lab.Host, suffixes ...string) (all string) {
	for _, suffix := range suffixes {
		paths, err := h.Find(suffix)
		e.Must(err)
		for _, path := range paths {
			data, _ := h.ReadFile(path) // A file of the agent's may have gone since.
			all += string(data)
		}
	}
	return all
}

func TestNoSecretLeaksThroughAJoinAnUpgradeAndARemoval(t *testing.T) {
	e := labtest.Shared(t)
	messages := recordBus(e)
	hosts, pools := recordVersions(e, &v1alpha1.WindowsHostList{}), recordVersions(e, &v1alpha1.WindowsPoolList{})
	nodes, events := recordVersions(e, &corev1.NodeList{}), recordVersions(e, &corev1.EventList{})

	registryPassword, proxyPassword, exporter := rand.Text(), rand.Text(), pki.NewCA("exporters").Server("windows-exporter")
	auth := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: e.Pool + "-registry", Labels: lab.UsableByPools()},
		Type:       corev1.SecretTypeDockerConfigJson,
		StringData: map[string]string{corev1.DockerConfigJsonKey: `{"auths":{"mirror.lab.test":{"username":"me","password":"` + registryPassword + `"}}}`},
	}
	e.Must(e.Client.Create(e.Ctx, auth))
	proxy := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: e.Pool + "-proxy", Labels: lab.UsableByPools()},
		StringData: map[string]string{"username": "me", "password": proxyPassword},
	}
	e.Must(e.Client.Create(e.Ctx, proxy))
	tlsSecret := exporterSecret(e, exporter)
	e.SetPool(func(pool *v1alpha1.PoolSpec) {
		pool.Registries = []v1alpha1.Registry{{Host: "registry.lab.test", Mirrors: []string{"mirror.lab.test"}}}
		pool.RegistryAuthSecret, pool.Exporter = auth.Name, &v1alpha1.Exporter{TLSSecret: tlsSecret}
		pool.Proxy = &v1alpha1.Proxy{HTTPProxy: "http://" + e.NewAddress() + ":3128", Secret: proxy.Name}
	})
	h := e.NewHost(lab.HostOptions{})
	token := catchToken(h)
	e.List(h)
	e.WaitReady(h)
	upgrade(e, h)

	secrets := map[string]string{
		"the registry's password": registryPassword,
		"the proxy's password":    proxyPassword,
		"the exporter's key":      keyLine(string(exporter.Key)),
		"the kubelet's key":       keyLine(filesOf(e, h, "kubelet-client-current.pem")),
	}
	// The search must be able to find them, and they must have travelled.
	disk := filesOf(e, h, "")
	for name, secret := range secrets {
		if len(secret) < 20 || !holds(disk, secret) {
			t.Fatalf("%s never reached the host", name)
		}
	}
	secrets["the join token"], secrets["the SSH key"] = <-token, keyLine(string(e.Key.Private))
	for _, user := range []bus.User{bus.Watcher, bus.Drainer, bus.Approver, bus.Configurator(v1alpha1.DefaultSite)} {
		secrets["the NATS password of "+string(user)] = e.NATS.Password(user)
	}
	places := map[string]string{"the metrics": scrapeAll(e), "the host's logs": filesOf(e, h, ".log")}

	name := e.WindowsHost(h).Name
	e.Unlist(h)
	e.WaitGone(h)
	e.Eventually("the last Event", func() error {
		if !strings.Contains(events(), "node "+h.Name+" is removed") {
			return errors.New("it has not come")
		}
		return nil
	})
	places["the metrics"] += scrapeAll(e)
	places["the host's logs"] += filesOf(e, h, ".log")
	places["a WindowsHost"], places["a pool"], places["a Node"], places["an Event"] = hosts(), pools(), nodes(), events()
	places["an SSH command"] = strings.Join(h.Commands(), "\n")
	for _, r := range e.Replicas("") {
		places["the log of "+r.Name] = r.Log()
	}
	for _, msg := range messages() {
		places["the stream of "+strings.Split(msg.Subject, ".")[1]] += fmt.Sprintln(msg.Subject, msg.Header, string(msg.Data))
	}
	for _, place := range []string{"the stream of jobs", "the stream of events", "the metrics", "a WindowsHost", "the log of watcher-0"} {
		if !strings.Contains(places[place], name) {
			t.Errorf("%s says nothing of the host, so searching it shows nothing", place)
		}
	}
	for name, secret := range secrets {
		if len(secret) < 20 {
			t.Fatalf("%s was not caught", name)
		}
		for place, text := range places {
			if text == "" || holds(text, secret) {
				t.Errorf("%s is empty, or holds %s", place, name)
			}
		}
	}
}
