package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

func TestATypoInAWorkingEntryIsReportedAndLeavesEveryNodeAlone(t *testing.T) {
	e := labtest.Shared(t)
	working, newcomer := e.Join(1)[0], e.NewHost(lab.HostOptions{})
	history := watchNodes(e, working)
	untidyKey := strings.ToUpper(newcomer.DNSName) + "."
	t.Cleanup(func() { _ = e.EditEntries(context.WithoutCancel(e.Ctx), nil, untidyKey) })

	e.Must(e.EditEntries(e.Ctx, map[string]string{
		working.DNSName: "usernme=Administrator\npool=" + e.Pool,
		untidyKey:       "\ufeff# rack 4\r\n\r\nUserName = \"Administrator\"\r\nPOOL=" + e.Pool + "\r\n",
	}))

	e.WaitReady(newcomer)
	message := waitEntry(e, working.DNSName, v1alpha1.PhaseReady, reason.InvalidEntry).Status.Message
	if !strings.Contains(message, working.DNSName) || !strings.Contains(message, "usernme") {
		t.Errorf("the message %q does not name the entry and the cause", message)
	}
	waitEvent(e, lab.Instances(), corev1.EventTypeWarning, reason.InvalidEntry, working.DNSName)

	e.List(working)
	waitEntry(e, working.DNSName, v1alpha1.PhaseReady, "")
	history.check(0, working)
}

func TestAWindowsHostCreatedDirectlyJoinsAndIsRemovedWhenDeleted(t *testing.T) {
	e := labtest.Shared(t)
	h := e.NewHost(lab.HostOptions{})
	before := e.Files(h)
	record := &v1alpha1.WindowsHost{ObjectMeta: metav1.ObjectMeta{Name: h.Name}, Spec: v1alpha1.HostSpec{Address: h.DNSName, Pool: e.Pool}}
	e.Must(e.Client.Create(e.Ctx, record))
	e.WaitReady(h)
	e.Must(e.Client.Delete(e.Ctx, record))
	e.WaitGone(h)
	checkCleaned(e, h, before)
}

func TestLabelsAndTaintsStayInSyncAndOthersAreKept(t *testing.T) {
	e := labtest.Shared(t)
	e.SetPool(func(pool *v1alpha1.PoolSpec) {
		pool.Labels = map[string]string{"tier": "gold", "zone": "a"}
		pool.Taints = []corev1.Taint{{Key: "dedicated", Value: "iis", Effect: corev1.TaintEffectNoSchedule}}
	})
	h := e.Join(1)[0]
	history := watchNodes(e, h)
	expect := func(labels string, taints ...string) {
		t.Helper()
		e.Eventually("the Node's labels and taints", func() error {
			node := e.Node(h)
			var keys []string
			for _, taint := range node.Spec.Taints {
				keys = append(keys, taint.Key)
			}
			slices.Sort(keys)
			if got := node.Labels["tier"] + "," + node.Labels["zone"] + "," + node.Labels["owner"]; got != labels || !slices.Equal(keys, taints) {
				return fmt.Errorf("got %s and %v, want %s and %v", got, keys, labels, taints)
			}
			return nil
		})
	}
	expect("gold,a,", "dedicated", "os")

	patchNode(e, h, `{"metadata":{"labels":{"owner":"web","tier":null}},"spec":{"taints":[{"key":"theirs","effect":"PreferNoSchedule"}]}}`)
	expect("gold,a,web", "dedicated", "os", "theirs")

	e.Must(e.Client.Patch(e.Ctx, e.WindowsHost(h), client.RawPatch(types.MergePatchType, []byte(`{"spec":{"labels":{"zone":"b"}}}`))))
	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Labels, pool.Taints, pool.OmitDefaultTaint = nil, nil, true })
	expect(",b,web", "theirs")
	history.check(0, h)
}
