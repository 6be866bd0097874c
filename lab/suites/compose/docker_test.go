//go:build compose

package compose

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/internal/child"
	"github.com/casement-project/casement/lab/labtest"
	"github.com/casement-project/casement/lab/toolchain"
	"github.com/casement-project/casement/lab/wine"
)

const (
	// network is where the lab listens. It exists only in this test's namespace.
	network = "198.19"
	version = "v0.0.1-compose"
)

func TestMain(m *testing.M) {
	if err := isolate(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	labtest.Main(m, lab.Options{})
}

// isolate gets all that needs the internet, and then runs the tests in a network namespace with no way out.
func isolate(ctx context.Context) error {
	if wine.Isolated() {
		return errors.Join(wine.LoopbackUp(ctx), toolchain.Run(ctx, "", nil, "ip", "route", "add", "local", network+".0.0/16", "dev", "lo"))
	}
	if _, err := exec.LookPath("iptables"); err != nil || os.Geteuid() != 0 {
		return errors.New("this test starts Docker, which needs root and iptables")
	}
	for _, name := range []string{"docker-compose", "prometheus", "kubectl"} {
		if _, err := toolchain.Path(ctx, name); err != nil {
			return err
		}
	}
	path, err := toolchain.DockerPath(ctx)
	if err := errors.Join(err, os.Setenv("PATH", path)); err != nil {
		return err
	}
	// Listing the packages fetches the modules that the images need, and no others.
	for _, system := range []string{"GOOS=linux", "GOOS=windows"} {
		err := toolchain.Run(ctx, "../../..", []string{system}, "go", "list", "-deps", "./cmd/...", "github.com/nats-io/nats-server/v2")
		if err != nil {
			return err
		}
	}
	code, err := wine.Isolate()
	if err == nil {
		os.Exit(code)
	}
	return err
}

// daemonScript keeps what dockerd writes outside its own directory from reaching this machine.
// Its relative cgroup parent keeps containers within the caller's limits.
const daemonScript = `set -e
cd "$1"
mount -t tmpfs tmpfs /run
for name in etc opt; do
	mkdir $name $name-work
	mount -t overlay overlay -o "lowerdir=/$name,upperdir=$1/$name,workdir=$1/$name-work" /$name
done
echo {} > daemon.json
exec dockerd --config-file=daemon.json --data-root="$1/data" --host="unix://$1/docker.sock" \
	--iptables=false --ip-masq=false --exec-opt=native.cgroupdriver=cgroupfs --cgroup-parent=.`

// docker is a daemon with no images. Every container ends with it.
type docker struct {
	*labtest.Env
	checkout string
	env      []string
}

func startDocker(e *labtest.Env) *docker {
	dir, log := filepath.Join(e.Dir, "docker"), filepath.Join(e.Dir, "logs", "dockerd.log")
	checkout, err := lab.Checkout()
	e.Must(errors.Join(err, os.Mkdir(dir, 0o755)))
	daemon, err := child.Start(log, nil, "unshare", "--mount", "--pid", "--mount-proc", "--kill-child", "sh", "-c", daemonScript, "sh", dir)
	e.Must(err)
	e.T.Cleanup(func() {
		if daemon.Signal(syscall.SIGKILL); daemon.Wait() != nil && e.T.Failed() {
			e.T.Log(child.Tail(log, 15))
		}
	})
	d := &docker{e, checkout, []string{"DOCKER_HOST=unix://" + dir + "/docker.sock", "DOCKER_CONFIG=" + dir + "/client"}}
	e.Eventually("Docker", func() error {
		select {
		case <-daemon.Done():
			e.T.Fatal("dockerd has ended")
		default:
		}
		return toolchain.Run(e.Ctx, "", d.env, "docker", "version")
	})
	return d
}

// output runs a binary in the checkout, against this daemon. It works in a test's clean-up too.
func (d *docker) output(binary string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command(binary, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = d.checkout, append(os.Environ(), d.env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out)), err
}

func (d *docker) run(binary string, args ...string) string {
	d.T.Helper()
	out, err := d.output(binary, args...)
	d.Must(err)
	return out
}

// buildStandIns makes images of the real NATS and Prometheus binaries, laid out like the official ones, which cannot be pulled.
func (d *docker) buildStandIns() {
	dir := d.T.TempDir()
	prometheus, err := toolchain.Path(d.Ctx, "prometheus")
	d.Must(errors.Join(err, os.Mkdir(dir+"/empty", 0o755), os.WriteFile(dir+"/Dockerfile", []byte(`
FROM scratch AS nats
COPY nats-server /
ENTRYPOINT ["/nats-server"]

FROM scratch AS prometheus
COPY root/ /
COPY --chown=65534 empty/ /prometheus/
USER 65534
WORKDIR /prometheus
ENTRYPOINT ["/bin/prometheus"]
`), 0o644)))
	d.run("go", "build", "-ldflags=-s -w", "-o", dir+"/nats-server", "github.com/nats-io/nats-server/v2")
	// A distribution's Prometheus may need shared libraries.
	d.run("sh", "-ec", `install -D "$1" "$2/bin/prometheus"; for library in $(ldd "$1" | grep -o '/[^ ]*'); do install -D $library "$2$library"; done`, "sh", prometheus, dir+"/root")
	for _, name := range []string{"nats", "prometheus"} {
		d.run("docker", "build", "--quiet", "--target", name, "--tag", "stand-in/"+name, dir)
	}
	d.env = append(d.env, "NATS_IMAGE=stand-in/nats", "PROMETHEUS_IMAGE=stand-in/prometheus")
}
