package configmap

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/inventory"
	"github.com/casement-project/casement/services/watcher/internal/cache/cachetest"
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
	if c := applyEntries(hosts, data); len(c.Refused) != 1 || len(c.List)+len(c.Unlist) > 0 || len(hosts) != inventory.MaxHosts {
		t.Errorf("%d entries were refused, %d listed and %d unlisted", len(c.Refused), len(c.List), len(c.Unlist))
	}
}

// anyNamespace answers the source's read of its namespace.
type anyNamespace struct{ client.Reader }

func (anyNamespace) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	return nil
}

func TestAnEntryPastTheLimitShowsOnItsPoolAndTheDefaultOne(t *testing.T) {
	cm := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.InstancesConfigMap}}
	cm.Data = map[string]string{"z.test": "username=Administrator\npool=edge"}
	for i := range inventory.MaxHosts {
		cm.Data[fmt.Sprintf("a%d.test", i)] = "username=Administrator"
	}
	s := Source{
		Client: anyNamespace{}, Instances: cachetest.New(cm), Hosts: cachetest.New[*v1alpha1.WindowsHost](), Events: &record.FakeRecorder{},
	}
	report, err := s.Sync(t.Context(), time.Now())
	if err != nil {
		t.Fatal(err)
	}
	for _, pool := range []string{"edge", v1alpha1.DefaultPool} {
		if got := report.Notices[pool]; got.Code != reason.TooManyHosts || !strings.Contains(got.Message, "z.test") {
			t.Errorf("pool %s is told %v", pool, got)
		}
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
