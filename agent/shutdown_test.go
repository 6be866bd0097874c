package agent_test

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/simhost"
	pb "github.com/casement-project/casement/proto/casement/v1"
)

const podIP = "192.0.2.7"

// runContainer takes the kubelet's annotations as pairs, each without its prefix.
func (r *rig) runContainer(id, ip string, exitTakes time.Duration, annotations ...string) {
	c := host.Container{ID: id, Name: id, PodIP: ip, Annotations: map[string]string{}}
	for pair := range slices.Chunk(annotations, 2) {
		c.Annotations["io.kubernetes."+pair[0]] = pair[1]
	}
	r.RunContainer(simhost.Container{Container: c, ExitTakes: exitTakes})
}

func (r *rig) joinWithShutdown(settings *pb.Shutdown) {
	plan := r.plan("one", "runtime 1", "daemon 1")
	plan.Shutdown = settings
	r.apply(plan)
	time.Sleep(time.Minute)
}

// restartByItself returns what was done to containers, each with its second, and for how many seconds Windows was kept up.
func (r *rig) restartByItself() (timeline []string, held int) {
	began := time.Now()
	note := func(what string) {
		if running := r.binaries(); slices.Contains(running, "kubelet.exe") || !slices.Contains(running, "containerd.exe") {
			r.Errorf("at %s these run: %q", what, running)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		timeline = append(timeline, fmt.Sprintf("%02.0f %s", time.Since(began).Seconds(), what))
	}
	r.Intercept(func(change simhost.Change) error {
		if kind, ok := strings.CutPrefix(change.Kind, "container-"); ok {
			note(kind + " " + change.Target)
		}
		return nil
	})
	r.Set(func(s *simhost.Settings) {
		s.DialPod = func(_ context.Context, address string) (net.Conn, error) {
			client, server := net.Pipe()
			go func() {
				defer server.Close()
				if request, err := http.ReadRequest(bufio.NewReader(server)); err == nil {
					note("get " + address + request.RequestURI + " " + request.Header.Get("Why"))
					fmt.Fprint(server, "HTTP/1.1 204 No Content\r\n\r\n")
				}
			}()
			return client, nil
		}
	})
	r.Reboot()
	time.Sleep(10 * time.Minute)
	r.wantHealthy("one")
	r.mu.Lock()
	defer r.mu.Unlock()
	slices.Sort(timeline)
	return timeline, int(r.Settings().BootedAt.Sub(began).Seconds())
}

func (r *rig) wantEnds(want map[string]string) {
	r.Helper()
	got := map[string]string{}
	for id, c := range r.Containers() {
		got[id] = c.Ended
	}
	equal(r, "how containers ended", got, want)
}

func TestPodsStopGracefullyWhenWindowsRestartsByItself(t *testing.T) {
	const preStop = "container.preStopHandler"
	onRig(t, func(r *rig) {
		r.joinWithShutdown(&pb.Shutdown{Seconds: 90, HostProcessSeconds: 30})
		r.runContainer("iis", podIP, 40*time.Second, preStop, `{"exec":{"command":["iisreset","/stop"]}}`)
		r.runContainer("sleeper", podIP, time.Second, preStop, `{"sleep":{"seconds":15}}`)
		r.runContainer("api", podIP, 0, "container.ports", `[{"name":"admin","containerPort":8081}]`,
			preStop, `{"httpGet":{"path":"/quit?now=1","port":"admin","scheme":"HTTP","httpHeaders":[{"name":"Why","value":"bye"}]}}`)
		r.runContainer("hasty", podIP, 20*time.Second, "pod.terminationGracePeriod", "10")
		r.runContainer("unreadable", podIP, 0, preStop, `{`)
		r.runContainer("csi", "", 5*time.Second)
		timeline, held := r.restartByItself()
		equal(r, "the timeline", timeline, []string{
			"00 exec iis iisreset /stop", "00 get " + podIP + ":8081/quit?now=1 bye",
			"00 stop api", "00 stop hasty", "00 stop iis", "00 stop unreadable", "15 stop sleeper", "40 stop csi",
		})
		equal(r, "seconds until the boot", held, 45)
		r.wantEnds(map[string]string{
			"iis": "exited", "sleeper": "exited", "api": "exited", "hasty": "killed", "unreadable": "exited", "csi": "exited",
		})
	})
}

func TestPodsThatHangHoldAShutdownOnlyForTheirPeriod(t *testing.T) {
	onRig(t, func(r *rig) {
		r.joinWithShutdown(&pb.Shutdown{Seconds: 90, HostProcessSeconds: 30})
		r.runContainer("app", podIP, time.Hour, "container.preStopHandler", `{"sleep":{"seconds":3600}}`)
		r.runContainer("csi", "", time.Hour)
		timeline, held := r.restartByItself()
		equal(r, "the timeline", timeline, []string{"60 stop app", "62 stop csi"})
		equal(r, "seconds until the boot", held, 90)
	})
}

func TestPodsAreLeftAloneWithNoGracePeriodAndWhenOnlyTheAgentStops(t *testing.T) {
	onRig(t, func(r *rig) {
		r.joinWithShutdown(&pb.Shutdown{Seconds: 90})
		r.runContainer("app", podIP, time.Second)
		r.must(r.Host().Services.Stop("casement-agent"))
		time.Sleep(time.Minute)
		r.wantEnds(map[string]string{"app": ""})

		r.joinWithShutdown(nil)
		timeline, held := r.restartByItself()
		equal(r, "what was done, and for how long", len(timeline)+held, 0)
		r.wantEnds(map[string]string{"app": "killed"})
	})
}
