package contract

import (
	"errors"
	"io/fs"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/casement-project/casement/agent/host"
)

func (m *machine) createService(restartAfter time.Duration) host.ServiceConfig {
	m.Helper()
	config := host.ServiceConfig{Name: name, Command: []string{m.install("service.exe"), "serve", "a b"}, RestartAfter: restartAfter}
	m.must(m.Services.Create(config))
	m.Cleanup(func() {
		_ = m.Services.Delete(name)
		m.eventually("the service to go", func() bool {
			_ = m.Services.Stop(name)
			return !m.hasService(name)
		})
	})
	return config
}

func (m *machine) hasService(name string) bool {
	_, err := m.Services.Status(name)
	return !errors.Is(err, fs.ErrNotExist)
}

func (m *machine) wantConfig(want host.ServiceConfig) {
	m.Helper()
	if got, err := m.Services.Config(name); err != nil || !reflect.DeepEqual(got, want) {
		m.Errorf("the service is %+v, want %+v: %v", got, want, err)
	}
}

func (m *machine) awaitState(want host.State) (status host.ServiceStatus) {
	m.Helper()
	m.eventually("the service's state", func() bool {
		var err error
		status, err = m.Services.Status(name)
		m.must(err)
		return status.State == want
	})
	return status
}

func (m *machine) startService() (pid int) {
	m.Helper()
	m.must(m.Services.Start(name))
	return m.awaitState(host.Running).PID
}

func TestAnUnknownServiceIsToldByItsError(t *testing.T) {
	m := onMachine(t)
	_, configErr := m.Services.Config(name)
	_, statusErr := m.Services.Status(name)
	for what, err := range map[string]error{
		"config": configErr, "status": statusErr, "start": m.Services.Start(name), "stop": m.Services.Stop(name), "delete": m.Services.Delete(name),
		"update": m.Services.Update(host.ServiceConfig{Name: name, Command: []string{`C:\none.exe`}}),
	} {
		m.wantError(what, err, fs.ErrNotExist)
	}
}

func TestAServiceReadsBackAsItWasWritten(t *testing.T) {
	m := onMachine(t)
	config := m.createService(5 * time.Second)
	m.wantConfig(config)
	m.wantError("a second one", m.Services.Create(config), fs.ErrExist)
	if names, err := m.Services.Names(); !slices.Contains(names, name) {
		t.Errorf("it is not listed: %v", err)
	}
	config.Start, config.RestartAfter = host.Disabled, 0
	m.must(m.Services.Update(config))
	m.wantConfig(config)
	if m.Services.Start(name) == nil {
		t.Error("a disabled service was started")
	}
}

func TestAServiceStartsAndStopsHoweverOftenItIsAsked(t *testing.T) {
	m := onMachine(t)
	binary := m.createService(0).Command[0]
	m.must(m.Services.Stop(name))
	pid := m.startService()
	if again, running := m.startService(), m.running(binary); again != pid || len(running) != 1 || running[0].PID != pid {
		t.Errorf("process %d, then %d, with %v running", pid, again, running)
	}
	m.must(m.Services.Stop(name))
	if status := m.awaitState(host.Stopped); status.PID != 0 {
		t.Errorf("a stopped service has process %d", status.PID)
	}
	m.await(pid)
	m.must(m.disk.Remove(binary))
}

func TestAKilledServiceIsStoppedAndCanBeStarted(t *testing.T) {
	m := onMachine(t)
	m.createService(0)
	m.kill(m.startService())
	m.awaitState(host.Stopped)
	m.startService()
}

func TestARunningServiceCanBeRepointedButNotMadeAgain(t *testing.T) {
	m := onMachine(t)
	config := m.createService(0)
	pid := m.startService()
	config.Command[0], config.Start = m.install("next.exe"), host.Automatic
	m.must(m.Services.Update(config))
	m.wantConfig(config)
	if now := m.awaitState(host.Running).PID; now != pid {
		t.Errorf("the update replaced process %d with %d", pid, now)
	}
	m.must(m.Services.Delete(name))
	m.wantError("making it again", m.Services.Create(config), host.ErrDeletePending)
	m.must(m.Services.Stop(name))
	m.eventually("the service to go", func() bool { return !m.hasService(name) })
}
