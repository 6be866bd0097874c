package bench

import (
	"fmt"
	"os"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/casement-project/casement/lab"
)

const mebibyte = 1 << 20

// memoryOf returns the resident memory of a service's first replica in MiB, now and at its peak.
func (g *rig) memoryOf(service lab.Service) (now, peak float64, err error) {
	process, err := procfs.NewProc(g.Replicas(service)[0].PID())
	if err != nil {
		return 0, 0, err
	}
	status, err := process.NewStatus()
	return float64(status.VmRSS) / mebibyte, float64(status.VmHWM) / mebibyte, err
}

// cpuOf returns the CPU time so far of a service's first replica, in seconds.
func (g *rig) cpuOf(service lab.Service) (float64, error) {
	process, err := procfs.NewProc(g.Replicas(service)[0].PID())
	if err != nil {
		return 0, err
	}
	stat, err := process.Stat()
	return stat.CPUTime(), err
}

// cpuSeconds returns the CPU time so far of each of the lab's binaries. This process holds the hosts, etcd and NATS.
func cpuSeconds() (map[string]float64, error) {
	processes, err := procfs.AllProcs()
	seconds := map[string]float64{}
	for _, process := range processes {
		stat, statErr := process.Stat()
		if statErr != nil || stat.PID != os.Getpid() && stat.PPID != os.Getpid() {
			continue
		}
		if args, _ := process.CmdLine(); len(args) > 0 {
			seconds[args[0][strings.LastIndex(args[0], "/")+1:]] += stat.CPUTime()
		}
	}
	return seconds, err
}

// profile adds to the details the CPU time that each binary spends during work, as a mean over the repeats.
func (r *Result) profile(o Options, work func() error) error {
	before, err := cpuSeconds()
	if err != nil {
		return fmt.Errorf("reading CPU times: %w", err)
	}
	if err := work(); err != nil {
		return err
	}
	after, err := cpuSeconds()
	for binary, seconds := range after {
		r.Details["cpuSeconds/"+binary] += (seconds - before[binary]) / float64(o.Repeats)
	}
	return err
}
