package configmap

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/inventory"
)

// applyEntries brings hosts in line with a ConfigMap's data.
func applyEntries(hosts map[string]*v1alpha1.WindowsHost, data map[string]string) Changes {
	changes := Diff(List{Entries: inventory.ParseConfigMap(&corev1.ConfigMap{Data: data}), UID: "list"}, hosts, time.Now())
	for _, c := range append(changes.Unlist, changes.List...) {
		hosts[c.After.Name] = c.After
	}
	return changes
}

func TestEntriesPastTheLimitAreRefusedAndDisplaceNoHost(t *testing.T) {
	hosts, data := map[string]*v1alpha1.WindowsHost{}, map[string]string{}
	for i := range inventory.MaxHosts {
		data[fmt.Sprintf("z%d.test", i)] = "username=Administrator"
	}
	applyEntries(hosts, data)
	data["a.test"] = "username=Administrator"
	if c := applyEntries(hosts, data); c.Refused != 1 || len(c.List)+len(c.Unlist) > 0 || len(hosts) != inventory.MaxHosts {
		t.Errorf("%d entries were refused, %d listed and %d unlisted", c.Refused, len(c.List), len(c.Unlist))
	}
}

func TestRespellingAKeyChangesNothing(t *testing.T) {
	hosts := map[string]*v1alpha1.WindowsHost{}
	applyEntries(hosts, map[string]string{"win-1.test": "username=Administrator"})
	if c := applyEntries(hosts, map[string]string{"WIN-1.Test.": "UserName = Administrator\r\n"}); len(c.List)+len(c.Unlist) > 0 {
		t.Errorf("got %+v", c)
	}
}

func TestAnEntryNeverOverwritesOrRemovesAHostThatWasCreatedDirectly(t *testing.T) {
	direct := &v1alpha1.WindowsHost{ObjectMeta: metav1.ObjectMeta{Name: "win-1.test"}, Spec: v1alpha1.HostSpec{Address: "192.0.2.1"}}
	hosts := map[string]*v1alpha1.WindowsHost{direct.Name: direct}
	applyEntries(hosts, map[string]string{"win-1.test": "username=Administrator"})
	applyEntries(hosts, nil)
	if len(hosts) != 2 || hosts[direct.Name] != direct {
		t.Errorf("got %v", hosts)
	}
}
