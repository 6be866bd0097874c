package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"os/exec"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/casement-project/casement/internal/bus"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

// leakWatch keeps all that must hold no Secret's value: streams, logs, statuses, Events and what commands print.
type leakWatch struct {
	e       *labtest.Env
	watches map[*exec.Cmd]*bytes.Buffer

	mu   sync.Mutex
	seen map[string][]byte
}

func watchForLeaks(e *labtest.Env) *leakWatch {
	w := &leakWatch{e: e, watches: map[*exec.Cmd]*bytes.Buffer{}, seen: map[string][]byte{}}
	conn, err := e.NATS.Connect(bus.Reader)
	e.Must(err)
	e.T.Cleanup(conn.Close)
	for _, subject := range []string{"casement.jobs.>", "casement.events.>"} {
		w.add(subject, nil)
		_, err := conn.Subscribe(subject, func(m *nats.Msg) { w.add(subject, fmt.Appendf(nil, "%v %s\n", m.Header, m.Data)) })
		e.Must(err)
	}
	for _, resource := range []string{"windowshosts", "windowspools", "events"} {
		cmd, out := e.Kubectl(e.Ctx, "get", resource, "--all-namespaces", "--watch", "-o=json"), new(bytes.Buffer)
		cmd.Stdout = out
		e.Must(cmd.Start())
		w.watches[cmd] = out
	}
	return w
}

func (w *leakWatch) add(source string, data []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.seen[source] = append(w.seen[source], data...)
}

func (w *leakWatch) addLogsOf(h *lab.Host) {
	for path := range w.e.Files(h) {
		if strings.HasSuffix(path, ".log") {
			data, err := h.ReadFile(path)
			w.e.Must(err)
			w.add("the logs of "+h.Name, data)
		}
	}
}

// check ends the watches. A source that gave nothing proves nothing, and fails too.
func (w *leakWatch) check(secrets ...string) {
	for cmd, out := range w.watches {
		w.e.Must(cmd.Process.Kill())
		_ = cmd.Wait() // It was killed.
		w.add(cmd.String(), out.Bytes())
	}
	for _, replica := range w.e.Replicas("") {
		w.add("the log of "+replica.Name, []byte(replica.Log()))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for source, data := range w.seen {
		if len(data) == 0 {
			w.e.T.Errorf("nothing was seen of %s", source)
		}
		for _, secret := range secrets {
			if bytes.Contains(data, []byte(secret)) || bytes.Contains(data, []byte(base64.StdEncoding.EncodeToString([]byte(secret)))) {
				w.e.T.Errorf("%s holds %s", source, secret)
			}
		}
	}
}
