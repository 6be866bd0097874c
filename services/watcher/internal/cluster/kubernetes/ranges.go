package kubernetes

import (
	"context"
	"fmt"
	"net/netip"

	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/internal/podnetwork/objects"
)

// readRanges follows readPodNetwork. It never fails the whole reading: a range that is left out changes no stored revision.
func (f *flavor) readRanges(ctx context.Context, c *plan.Cluster, apiServiceIP string) {
	services, pods, err := objects.ReadRanges(ctx, f.Client)
	if err != nil {
		c.Held = append(c.Held, fmt.Sprintf("the cluster's address ranges: %v", err))
	}
	if calico := c.PodNetwork.Calico; calico != nil {
		for _, pool := range calico.IPPools {
			pods = append(pods, pool.CIDR)
		}
	}
	if flannel, known := c.PodNetwork.FlannelSettings(); known {
		pods = append(pods, flannel.PodCIDR)
	}
	c.Ranges = plan.NewRanges(services, pods)
	if ip, err := netip.ParseAddr(apiServiceIP); err == nil && len(c.Ranges.Services) == 0 {
		c.Ranges.Services = []netip.Prefix{netip.PrefixFrom(ip, ip.BitLen())}
	}
}
