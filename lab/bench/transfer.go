package bench

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"

	"github.com/casement-project/casement/lab"
)

// transfer times the whole job that stages a kubelet on a new host: the queue, the login, the upload, and both runs of the agent.
func transfer(ctx context.Context, o Options, r *Result) error {
	r.compares("sent, unpacked and verified", "put by sftp", "s")
	return inLab(ctx, o, lab.Sim, nil, func(g *rig) error {
		payload, err := g.releaseFullSize(false)
		if err != nil {
			return err
		}
		take, stop, err := g.watchStaging()
		if err != nil {
			return err
		}
		defer stop()
		// The first host fills the configurator's cache.
		if _, _, err := g.joinNew(1, 0); err != nil {
			return err
		}
		for range o.Repeats {
			if _, err := take(); err != nil {
				return err
			}
			var hosts []*lab.Host
			if err := r.profile(o, func() (err error) { hosts, _, err = g.joinNew(1, 0); return err }); err != nil {
				return err
			}
			jobs, err := take()
			if len(jobs) == 0 {
				err = errors.Join(err, errors.New("no staging job was seen"))
			}
			if err != nil {
				return err
			}
			kubelet, size, err := binariesOn(hosts[0], "kubelet.exe")
			if err != nil {
				return err
			}
			other, err := g.AddHost(g.ctx, lab.HostOptions{})
			if err != nil {
				return err
			}
			baseline, err := g.sftp(other, kubelet...)
			if err != nil {
				return err
			}
			// The copy that sftp made of Casement's copy verifies both.
			if copied, err := os.ReadFile(other.Path(inProfile("kubelet.exe"))); err != nil || fmt.Sprintf("%x", sha256.Sum256(copied)) != payload.Kubelet.SHA256 {
				return errors.Join(errors.New("the kubelet did not arrive whole"), err)
			}
			r.add(jobs[len(jobs)-1].ended.Sub(jobs[0].queued).Seconds(), baseline.Seconds())
			r.Details["fileMiB"], r.Details["sentMiB"] = float64(size)/mebibyte, float64(hosts[0].Link().BytesSent())/mebibyte
		}
		r.limit("downloads", float64(g.Downloads.Count(payload.Kubelet.URL)), 1)
		return nil
	})
}
