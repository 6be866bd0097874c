// Package natsd runs a NATS server in this process, with the chart's users and permissions.
package natsd

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"sigs.k8s.io/yaml"

	"github.com/casement-project/casement/deploy/helm"
	"github.com/casement-project/casement/internal/bus"
)

// Options returns the settings of a JetStream server on loopback and a free port, for the caller to adjust.
func Options(storeDir string, passwords map[bus.User]string) (*server.Options, error) {
	o := &server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: storeDir, NoSigs: true, NoLog: true}
	o.AuthTimeout = 10 // Seconds, as in the chart, for a site on a slow link.
	for user, password := range passwords {
		permissions, err := permissionsOf(user)
		if err != nil {
			return nil, err
		}
		o.Users = append(o.Users, &server.User{Username: string(user), Password: password, Permissions: permissions})
	}
	return o, nil
}

// Start returns once the server accepts clients.
func Start(o *server.Options) (*server.Server, error) {
	s, err := server.NewServer(o)
	if err != nil {
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	fatal := make(fatalLog, 1)
	s.SetLogger(fatal, false, false)
	s.Start()
	select {
	case message := <-fatal:
		err = errors.New(message)
	default:
		if !s.ReadyForConnections(30 * time.Second) {
			err = errors.New("it did not become ready")
		}
	}
	if err != nil {
		s.Shutdown()
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	return s, nil
}

func permissionsOf(user bus.User) (*server.Permissions, error) {
	data, err := helm.Files.ReadFile("files/nats-permissions.yaml")
	if err != nil {
		return nil, err
	}
	if site, ok := user.Site(); ok {
		data = []byte(strings.ReplaceAll(string(data), "SITE", site))
	}
	var all map[bus.User]struct {
		Publish        []string `json:"publish"`
		Subscribe      []string `json:"subscribe"`
		AllowResponses bool     `json:"allow_responses"`
	}
	if err := yaml.UnmarshalStrict(data, &all); err != nil {
		return nil, fmt.Errorf("NATS permissions: %w", err)
	}
	p, ok := all[user]
	if !ok {
		return nil, fmt.Errorf("no NATS permissions for user %q", user)
	}
	permissions := &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: p.Publish},
		Subscribe: &server.SubjectPermission{Allow: p.Subscribe},
	}
	if p.AllowResponses {
		permissions.Response = &server.ResponsePermission{MaxMsgs: 1, Expires: time.Minute}
	}
	return permissions, nil
}

// fatalLog keeps the server's reason for not starting, which it only logs.
type fatalLog chan string

func (l fatalLog) Fatalf(format string, v ...any) {
	select {
	case l <- fmt.Sprintf(format, v...):
	default:
	}
}
func (fatalLog) Noticef(string, ...any) {}
func (fatalLog) Warnf(string, ...any)   {}
func (fatalLog) Errorf(string, ...any)  {}
func (fatalLog) Debugf(string, ...any)  {}
func (fatalLog) Tracef(string, ...any)  {}
