package release

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"sync"
	"time"

	"github.com/casement-project/casement/agent/host"
)

// methodsOf maps each call that the release's agent can make to today's simulated host.
// When package host changes, the release's calls are adapted here.
func methodsOf(ctx context.Context, h host.Host) map[string]any {
	var unlock func()
	methods := map[string]any{
		"Services.Config": h.Services.Config,
		"Services.Status": h.Services.Status,
		"Services.Names":  h.Services.Names,
		"Services.Create": h.Services.Create,
		"Services.Update": h.Services.Update,
		"Services.Delete": h.Services.Delete,
		"Services.Start":  h.Services.Start,
		"Services.Stop":   h.Services.Stop,

		"System.Now":           h.System.Now,
		"System.Info":          h.System.Info,
		"System.EnableFeature": h.System.EnableFeature,
		"System.Reboot":        h.System.Reboot,
		"System.Reach":         h.System.Reach,
		"System.Unlock":        func() { unlock() },
		"System.TryLock": func() (err error) {
			unlock, err = h.System.TryLock()
			return err
		},

		"Runtime.Ping":            h.Runtime.Ping,
		"Runtime.RemoveSandboxes": h.Runtime.RemoveSandboxes,
		"Naming.Rename":           h.Naming.Rename,

		"Firewall.Allow": func(name string, port uint32) error {
			return h.Firewall.Allow(ctx, host.FirewallRule{Name: name, Port: port})
		},
		"Firewall.Has":    func(name []byte) (bool, error) { return h.Firewall.Has(ctx, string(name)) },
		"Firewall.Remove": func(name []byte) error { return h.Firewall.Remove(ctx, string(name)) },

		"HNS.Network":         h.HNS.Network,
		"HNS.DeleteNetwork":   h.HNS.DeleteNetwork,
		"HNS.Endpoint":        h.HNS.Endpoint,
		"HNS.AddHostEndpoint": h.HNS.AddHostEndpoint,
	}
	for name, set := range map[string]host.Set{"Exclusions": h.Exclusions, "Roots": h.Roots, "Routes": h.Routes} {
		methods[name+".Has"] = func(item []byte) (bool, error) { return set.Has(ctx, string(item)) }
		methods[name+".Add"] = func(item []byte) error { return set.Add(ctx, string(item)) }
		methods[name+".Remove"] = func(item []byte) error { return set.Remove(ctx, string(item)) }
	}
	maps.Copy(methods, fileMethods(h.Files))
	maps.Copy(methods, handleMethods(h.Files))
	maps.Copy(methods, processMethods(h.Processes))
	maps.Copy(methods, serviceMethods(ctx, h.Services))
	return methods
}

type fileInfo struct {
	Base     string
	Bytes    int64
	FileMode fs.FileMode
	Modified time.Time
}

func describe(info fs.FileInfo, err error) (fileInfo, error) {
	if err != nil {
		return fileInfo{}, err
	}
	return fileInfo{Base: info.Name(), Bytes: info.Size(), FileMode: info.Mode(), Modified: info.ModTime()}, nil
}

func fileMethods(files host.Files) map[string]any {
	return map[string]any{
		"Files.Mkdir":           files.Mkdir,
		"Files.MkdirRestricted": files.MkdirRestricted,
		"Files.Remove":          files.Remove,
		"Files.Rename":          files.Rename,
		"Files.Security":        files.Security,
		"Files.SetSecurity":     files.SetSecurity,
		"Files.Trusted":         files.Trusted,
		"Files.FreeBytes":       files.FreeBytes,
		"Files.Stat":            func(path string) (fileInfo, error) { return describe(files.Stat(path)) },
		"Files.ReadDir": func(path string) (infos []fileInfo, err error) {
			entries, err := files.ReadDir(path)
			for _, entry := range entries {
				// An entry may have been deleted since.
				if info, err := describe(entry.Info()); err == nil {
					infos = append(infos, info)
				}
			}
			return infos, err
		},
	}
}

// table holds what the agent refers to by number.
type table[T any] struct {
	mu    sync.Mutex
	items []T
}

func (t *table[T]) add(item T) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.items = append(t.items, item)
	return len(t.items) - 1
}

func (t *table[T]) get(index int) T {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.items[index]
}

// read reports the end of the data by returning less of it, and no error.
func read(size int, fill func([]byte) (int, error)) ([]byte, error) {
	data := make([]byte, size)
	n, err := fill(data)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return data[:n], err
}

func handleMethods(files host.Files) map[string]any {
	var open table[host.File]
	return map[string]any{
		"Files.OpenFile": func(path string, flag int) (int, error) {
			file, err := files.OpenFile(path, flag)
			return open.add(file), err
		},
		"File.Read": func(file, size int) ([]byte, error) { return read(size, open.get(file).Read) },
		"File.ReadAt": func(file, size int, offset int64) ([]byte, error) {
			return read(size, func(into []byte) (int, error) { return open.get(file).ReadAt(into, offset) })
		},
		"File.Write":   func(file int, data []byte) (int, error) { return open.get(file).Write(data) },
		"File.WriteAt": func(file int, data []byte, offset int64) (int, error) { return open.get(file).WriteAt(data, offset) },
		"File.Sync":    func(file int) error { return open.get(file).Sync() },
		"File.Close":   func(file int) error { return open.get(file).Close() },
	}
}

type childProcess struct {
	output io.Reader
	wait   func() int
}

func processMethods(processes host.Processes) map[string]any {
	var children sync.Map
	find := func(pid int) childProcess {
		found, _ := children.Load(pid)
		return found.(childProcess)
	}
	return map[string]any{
		"Processes.Self": processes.Self,
		"Processes.List": processes.List,
		"Processes.Wait": processes.Wait,
		"Processes.Kill": processes.Kill,
		"Processes.Start": func(args, env []string) (int, error) {
			output, input := io.Pipe()
			pid, wait, err := processes.Start(host.Command{Args: args, Env: env, Output: input})
			if err != nil {
				return 0, err
			}
			children.Store(pid, childProcess{output: output, wait: wait})
			go func() {
				wait()
				input.Close()
			}()
			return pid, nil
		},
		"Child.Output": func(pid int) ([]byte, error) {
			return read(4096, func(into []byte) (int, error) { return io.ReadAtLeast(find(pid).output, into, 1) })
		},
		"Child.ExitCode": func(pid int) int { return find(pid).wait() },
	}
}

// serviceMethods splits Services.Serve into three calls, since the function that it runs is in the other process.
func serviceMethods(ctx context.Context, services host.Services) map[string]any {
	var running context.Context
	working, finish := context.WithCancel(ctx)
	served := make(chan error, 1)
	return map[string]any{
		"Service.Begin": func(name string) error {
			started := make(chan context.Context)
			go func() {
				served <- services.Serve(ctx, name, func(ctx context.Context) error {
					started <- ctx
					<-working.Done()
					return nil
				})
			}()
			select {
			case running = <-started:
				return nil
			case err := <-served:
				return err
			}
		},
		"Service.AwaitStop": func() { <-running.Done() },
		"Service.End": func() error {
			finish()
			return <-served
		},
	}
}
