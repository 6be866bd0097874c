//go:build realhost

package contract

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows/svc/mgr"
	"google.golang.org/grpc"
	runtimev1 "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/casement-project/casement/agent/internal/state"
	"github.com/casement-project/casement/agent/winhost"
)

// TestMain makes this binary its own helper: an argument that is no flag is a part to play.
func TestMain(m *testing.M) {
	h := winhost.New()
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		a := actor{Host: h, args: os.Args, output: os.Stdout, getenv: os.Getenv, startShim: startShim}
		a.serveCRI = func(pipe string) error { return serveCRI(pipe, &podRuntime{}) }
		os.Exit(a.play(context.Background()))
	}
	info, err := h.System.Info()
	if _, statErr := os.Stat(state.Home); err == nil && !errors.Is(statErr, fs.ErrNotExist) {
		err = fmt.Errorf("%s exists: run these tests on a machine that is not a node", state.Home)
	}
	if err == nil && !info.Administrator {
		err = errors.New("these tests need an elevated administrator")
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	fmt.Printf("%s is Windows build %d.%d on %s\n", info.Hostname, info.Build, info.Patch, info.Architecture)
	// Here and not on the command line, where PowerShell would split the flag at its dot.
	_ = flag.Set("test.v", "true")
	os.Exit(m.Run())
}

func newMachine(t *testing.T) *machine {
	h := winhost.New()
	image, err := os.ReadFile(h.Processes.Self().Program)
	if err != nil {
		t.Fatal(err)
	}
	return &machine{Host: h, image: image, link: os.Symlink}
}

func startShim(binary string) error { return exec.Command(binary, "idle").Start() }

func serveCRI(pipe string, runtime *podRuntime) error {
	listener, err := winio.ListenPipe(pipe, nil)
	if err != nil {
		return err
	}
	server := grpc.NewServer()
	runtimev1.RegisterRuntimeServiceServer(server, runtime)
	go func() { _ = server.Serve(listener) }()
	return nil
}

// podRuntime has one pod, and notes what is done to it.
type podRuntime struct {
	runtimev1.UnimplementedRuntimeServiceServer
	calls transcript
}

func (*podRuntime) Version(context.Context, *runtimev1.VersionRequest) (*runtimev1.VersionResponse, error) {
	return &runtimev1.VersionResponse{}, nil
}

func (*podRuntime) ListPodSandbox(context.Context, *runtimev1.ListPodSandboxRequest) (*runtimev1.ListPodSandboxResponse, error) {
	return &runtimev1.ListPodSandboxResponse{Items: []*runtimev1.PodSandbox{{Id: "pod"}}}, nil
}

func (r *podRuntime) StopPodSandbox(_ context.Context, request *runtimev1.StopPodSandboxRequest) (*runtimev1.StopPodSandboxResponse, error) {
	fmt.Fprintln(&r.calls, "stop", request.GetPodSandboxId())
	return &runtimev1.StopPodSandboxResponse{}, nil
}

func (r *podRuntime) RemovePodSandbox(_ context.Context, request *runtimev1.RemovePodSandboxRequest) (*runtimev1.RemovePodSandboxResponse, error) {
	fmt.Fprintln(&r.calls, "remove", request.GetPodSandboxId())
	return &runtimev1.RemovePodSandboxResponse{}, nil
}

func TestLeftoverPodsAreStoppedBeforeTheyAreRemoved(t *testing.T) {
	m, runtime := onMachine(t), &podRuntime{}
	m.must(serveCRI(pipe+"-pods", runtime))
	m.must(m.Runtime.RemoveSandboxes(t.Context(), pipe+"-pods"))
	if calls := runtime.calls.String(); calls != "stop pod\nremove pod\n" {
		t.Errorf("the runtime was asked to %q", calls)
	}
}

func TestAnErrorCarriesItsNumberInAnyLanguage(t *testing.T) {
	_, err := onMachine(t).Services.Status(name)
	if !errors.Is(err, fs.ErrNotExist) || !strings.HasSuffix(err.Error(), "(error 1060)") {
		t.Errorf("a missing service gives %v", err)
	}
}

func TestAnUnknownFeatureFailsWithItsExitCode(t *testing.T) {
	_, err := onMachine(t).System.EnableFeature(t.Context(), name)
	if err == nil || !strings.Contains(err.Error(), "0x800f080c") {
		t.Errorf("got %v, want DISM's code for an unknown feature", err)
	}
}

func TestAnUpdateTakesAwayDependenciesAndAnotherAccount(t *testing.T) {
	m := onMachine(t)
	want := m.createService(0)
	for what, change := range map[string]func(*mgr.Config){
		"a dependency": func(c *mgr.Config) { c.Dependencies = []string{"RpcSs"} },
		"an account":   func(c *mgr.Config) { c.ServiceStartName = `NT AUTHORITY\LocalService` },
	} {
		m.must(customize(change))
		if got, err := m.Services.Config(name); !got.Customized {
			t.Errorf("%s goes unnoticed: %+v, %v", what, got, err)
		}
		m.must(m.Services.Update(want))
		m.wantConfig(want)
	}
}

func customize(change func(*mgr.Config)) error {
	manager, err := mgr.Connect()
	if err != nil {
		return err
	}
	defer func() { _ = manager.Disconnect() }()
	service, err := manager.OpenService(name)
	if err != nil {
		return err
	}
	defer service.Close()
	config, err := service.Config()
	if err != nil {
		return err
	}
	change(&config)
	return service.UpdateConfig(config)
}
