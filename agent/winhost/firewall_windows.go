package winhost

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"strings"

	"golang.org/x/sys/windows/registry"

	"github.com/casement-project/casement/agent/host"
)

// rulesKey holds each local rule as a string of |Field=value| parts.
const rulesKey = servicesKey + `\SharedAccess\Parameters\FirewallPolicy\FirewallRules`

// firewall changes rules with netsh, and reads them from the registry, which takes no new process.
type firewall struct{}

func (firewall) Has(_ context.Context, name string) (bool, error) {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, rulesKey, registry.QUERY_VALUE)
	if err != nil {
		return false, explain(except(err, fs.ErrNotExist))
	}
	defer key.Close()
	ids, err := key.ReadValueNames(0)
	for _, id := range ids {
		if rule, _, _ := key.GetStringValue(id); strings.Contains(strings.ToLower(rule), strings.ToLower("|Name="+name+"|")) {
			return true, nil
		}
	}
	return false, explain(err)
}

func (firewall) Allow(ctx context.Context, rule host.FirewallRule) error {
	protocol := "protocol=TCP"
	if rule.UDP {
		protocol = "protocol=UDP"
	}
	return netsh(ctx, "add", "rule", "name="+rule.Name, "dir=in", "action=allow", protocol, fmt.Sprint("localport=", rule.Port),
		"remoteip="+cmp.Or(rule.RemoteAddresses, "any"), "profile=any")
}

func (f firewall) Remove(ctx context.Context, name string) error {
	if has, err := f.Has(ctx, name); !has {
		return err
	}
	return netsh(ctx, "delete", "rule", "name="+name, "dir=in")
}

func netsh(ctx context.Context, args ...string) error {
	_, err := runTool(ctx, host.Command{Args: append([]string{"netsh.exe", "advfirewall", "firewall"}, args...)})
	return err
}
