package simhost

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"net"
	"strings"
	"time"

	"github.com/casement-project/casement/agent/host"
)

// Container is one that a kubelet has started.
type Container struct {
	host.Container
	PodUID string
	// ExitTakes is how long it needs to exit once it is asked to.
	ExitTakes time.Duration
	// Ended is "exited" or "killed", and empty while it runs. A loss of power kills it.
	Ended string
}

// RunContainer starts a container, unless there has been one with its ID.
func (m *Machine) RunContainer(c Container) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.containers == nil {
		m.containers = map[string]*Container{}
	}
	if m.on && m.containers[c.ID] == nil {
		m.containers[c.ID] = &c
	}
}

// Containers returns those that run or have ended, by their IDs.
func (m *Machine) Containers() map[string]Container {
	m.mu.Lock()
	defer m.mu.Unlock()
	all := map[string]Container{}
	for id, c := range m.containers {
		all[id] = *c
	}
	return all
}

// RemoveContainers forgets a pod's.
func (m *Machine) RemoveContainers(podUID string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.containers, func(_ string, c *Container) bool { return c.PodUID == podUID })
}

func (m *Machine) killContainers() {
	for _, c := range m.containers {
		c.end("killed")
	}
}

func (c *Container) end(how string) {
	if c.Ended == "" {
		c.Ended = how
	}
}

type containers struct{ *view }

func (cs containers) Running(ctx context.Context, pipe string) (all []host.Container, err error) {
	if err := runtime(cs).Ping(ctx, pipe); err != nil {
		return nil, err
	}
	for _, c := range cs.m.Containers() {
		if c.Ended == "" {
			all = append(all, c.Container)
		}
	}
	return all, nil
}

func (cs containers) Exec(ctx context.Context, pipe, id string, command []string) error {
	_, err := cs.reach(ctx, pipe, id, "container-exec", id+" "+strings.Join(command, " "))
	return err
}

func (cs containers) Stop(ctx context.Context, pipe, id string, grace time.Duration) error {
	c, err := cs.reach(ctx, pipe, id, "container-stop", id)
	if err != nil {
		return err
	}
	if err := sleep(ctx, min(c.ExitTakes, grace)); err != nil {
		return err
	}
	cs.m.mu.Lock()
	defer cs.m.mu.Unlock()
	if c.ExitTakes <= grace {
		c.end("exited")
	}
	c.end("killed")
	return cs.alive()
}

func (cs containers) reach(ctx context.Context, pipe, id, kind, target string) (c *Container, err error) {
	if err := runtime(cs).Ping(ctx, pipe); err != nil {
		return nil, err
	}
	err = cs.update(kind, target, func() error {
		if c = cs.m.containers[id]; c == nil {
			return fs.ErrNotExist
		}
		return nil
	})
	return c, err
}

func (cs containers) Dial(ctx context.Context, _, address string) (net.Conn, error) {
	if dial := cs.m.Settings().DialPod; dial != nil {
		return dial(ctx, address)
	}
	return nil, errors.New("no pod listens on " + address)
}
