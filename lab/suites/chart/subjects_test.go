package chart

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/bus"
)

func (r *rig) password(user bus.User) string {
	return string(r.secret("casement-nats-" + string(user)).Data["password"])
}

// natsURL is the Service as a site reaches it.
func (r *rig) natsURL() string {
	return fmt.Sprintf("tls://%s:%d", r.node.ServiceAddress("casement-nats"), natsPort)
}

func (r *rig) trusting(caConfigMap string) *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(r.ca(caConfigMap)))
	return &tls.Config{RootCAs: roots}
}

func (r *rig) login(user bus.User, password string) (*nats.Conn, error) {
	nc, err := nats.Connect(r.natsURL(), nats.Secure(r.trusting("casement-nats-ca")), nats.UserInfo(string(user), password), nats.Timeout(time.Minute),
		nats.CustomInboxPrefix(user.Inbox()), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	if err == nil {
		r.T.Cleanup(nc.Close)
	}
	return nc, err
}

func (r *rig) connect(user bus.User) *nats.Conn {
	r.T.Helper()
	nc, err := r.login(user, r.password(user))
	r.Must(err)
	return nc
}

func streamInfo(r *rig, name string) *jetstream.StreamInfo {
	stream, err := must(jetstream.New(r.connect(bus.Reader))).Stream(r.Ctx, name)
	r.Must(err)
	return stream.CachedInfo()
}

// checkSubjects tries the chart's own NATS, whose configuration a template makes from files/nats-permissions.yaml.
func checkSubjects(r *rig) {
	workers := []bus.User{bus.Configurator(v1alpha1.DefaultSite), bus.Configurator(site), bus.Drainer}
	users := append([]bus.User{bus.Watcher, bus.Approver, bus.Reader}, workers...)
	// The services are at work, so each message is one that they or the server drop.
	junk := []byte("\xff")
	publishers := map[string][]bus.User{
		bus.EventSubject("nobody", bus.Watcher, "transition"):   {bus.Watcher},
		bus.EventSubject("nobody", bus.Approver, "certificate"): {bus.Approver},
		bus.RPCSubject(bus.Authorize, bus.Approver, ""):         {bus.Approver},
		"$JS.API.STREAM.UPDATE." + bus.EventsStream:             {bus.Watcher},
		"$JS.API.CONSUMER.CREATE." + bus.JobsStream + ".other":  {bus.Watcher},
	}
	subscribers := map[string][]bus.User{">": nil, "casement.rpc.>": {bus.Watcher}, "casement.events.>": {bus.Reader}, "casement.jobs.>": {bus.Reader}}
	for _, worker := range workers {
		publishers[worker.Jobs()] = []bus.User{bus.Watcher}
		for _, subject := range []string{
			bus.EventSubject("nobody", worker, bus.TypeOutcome), bus.RPCSubject(bus.Claim, worker, ""), bus.RPCSubject(bus.Renew, worker, ""),
			"$JS.API.CONSUMER.MSG.NEXT." + bus.JobsStream + "." + string(worker),
		} {
			publishers[subject] = []bus.User{worker}
		}
	}
	for _, user := range users {
		publishers[user.Inbox()+".x"], subscribers[user.Inbox()+".>"] = nil, []bus.User{user}
	}

	for _, user := range users {
		nc := r.connect(user)
		expect := func(action, subject string, who []bus.User) {
			r.Must(nc.Flush()) // The server objects before it answers.
			refused := nc.LastError() != nil && strings.Contains(nc.LastError().Error(), fmt.Sprintf("%s to %q", action, subject))
			if refused == slices.Contains(who, user) {
				r.T.Errorf("%s: %s to %s is refused: %t", user, action, subject, refused)
			}
		}
		for subject, who := range publishers {
			r.Must(nc.Publish(subject, junk))
			expect("Publish", subject, who)
		}
		for subject, who := range subscribers {
			must(nc.SubscribeSync(subject))
			expect("Subscription", subject, who)
		}
		nc.Close()
	}
	for user, password := range map[bus.User]string{"": "", bus.Watcher: r.password(bus.Drainer), workers[0]: r.password(workers[1])} {
		if _, err := r.login(user, password); !errors.Is(err, nats.ErrAuthorization) {
			r.T.Errorf("logging in as %q without its password: %v", user, err)
		}
	}
}
