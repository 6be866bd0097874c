package configmap

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/inventory"
	"github.com/casement-project/casement/services/watcher/internal/cache"
	"github.com/casement-project/casement/services/watcher/internal/source"
)

// missingGrace is how long a ConfigMap may be gone before that removes anything: kubectl replace --force deletes it first.
const missingGrace = 30 * time.Second

// Source keeps WindowsHosts in step with windows-instances.
type Source struct {
	// Client reads with no cache.
	Client    client.Reader
	Namespace string
	Instances cache.Reader[*corev1.ConfigMap]
	Hosts     source.Hosts
	Events    record.EventRecorder

	parsed *corev1.ConfigMap
	list   List
	// missingSince is when this watcher first saw no ConfigMap.
	missingSince time.Time
	// missingUntil is how long a ConfigMap that was found to be missing, not deleted, is not asked about again.
	missingUntil time.Time
}

// Sync implements source.Source.
func (s *Source) Sync(ctx context.Context, now time.Time) (source.Report, error) {
	unsettled := source.Report{Unsettled: true}
	cm := s.Instances.Get(v1alpha1.InstancesConfigMap)
	if err := s.parse(ctx, cm); err != nil {
		return unsettled, err
	}
	if cm != nil {
		s.missingSince = time.Time{}
	} else if s.missingSince.IsZero() {
		s.missingSince = now
	}
	if due := s.missingSince.Add(missingGrace); cm == nil && now.Before(due) {
		fault := s.missing(fmt.Sprintf("is gone; no node is removed for the first %s", missingGrace))
		return source.Report{Fault: fault, Wake: due}, nil
	}
	changes := Diff(s.list, s.Hosts.All(), now)
	report := source.Report{Changes: s.withWarnings(changes.List), Unsettled: len(changes.Refused) > 0, Notices: tooManyHosts(changes.Refused)}
	if len(changes.Unlist) == 0 {
		return report, nil
	}
	confirmed, err := s.confirm(ctx, cm, changes.Unlist, now)
	if err != nil {
		return unsettled, err
	}
	if len(confirmed) < len(changes.Unlist) {
		report.Fault = s.missing("went with its namespace, which removes no node")
	}
	if len(confirmed) > 0 {
		// The new entries must not be stamped earlier than the deletions that came with them.
		report.Unsettled = report.Unsettled || slices.ContainsFunc(report.Changes, source.Change.Lists)
		report.Changes = append(confirmed, slices.DeleteFunc(report.Changes, source.Change.Lists)...)
	}
	return report, nil
}

// tooManyHosts has the pools of refused entries tell of them, and the default pool too, since theirs may not exist.
func tooManyHosts(refused []*v1alpha1.WindowsHost) map[string]reason.Finding {
	if len(refused) == 0 {
		return nil
	}
	notice := reason.TooManyHosts.Findingf(
		"ConfigMap %s is past the limit by %d, so new entries such as %s are ignored, and no node is removed",
		v1alpha1.InstancesConfigMap, len(refused), refused[0].Name)
	notices := map[string]reason.Finding{v1alpha1.DefaultPool: notice}
	for _, h := range refused {
		notices[h.PoolName()] = notice
	}
	return notices
}

func (s *Source) missing(how string) reason.Finding {
	return reason.SourceMissing.Findingf("ConfigMap %s/%s %s", s.Namespace, v1alpha1.InstancesConfigMap, how)
}

func (s *Source) parse(ctx context.Context, cm *corev1.ConfigMap) error {
	if cm == nil {
		s.parsed = nil
		s.list = List{}
		return nil
	}
	if s.parsed != nil && s.parsed.UID == cm.UID && s.parsed.ResourceVersion == cm.ResourceVersion {
		return nil
	}
	if s.parsed == nil || s.parsed.UID != cm.UID {
		namespace, err := s.namespace(ctx)
		if err != nil {
			return err
		}
		s.list = List{UID: string(cm.UID), NamespaceUID: string(namespace.UID)}
	}
	s.parsed = cm
	s.list.Entries = inventory.ParseConfigMap(cm)
	s.missingUntil = time.Time{}
	if len(s.list.Entries) > inventory.MaxHosts {
		s.Events.Eventf(cm, corev1.EventTypeWarning, string(reason.TooManyHosts),
			"%d entries are more than the limit of %d; new ones past it are ignored, and no node is removed meanwhile",
			len(s.list.Entries), inventory.MaxHosts)
	}
	return nil
}

// errStale is a lost race like any other: the watch brings the next Sync.
var errStale = apierrors.NewConflict(corev1.Resource("configmaps"), v1alpha1.InstancesConfigMap, errors.New("the watch is behind"))

// confirm returns those of the deletions that uncached reads show to be deliberate.
func (s *Source) confirm(ctx context.Context, seen *corev1.ConfigMap, unlist []source.Change, now time.Time) ([]source.Change, error) {
	if seen == nil && now.Before(s.missingUntil) {
		return nil, nil
	}
	// The ConfigMap first: a namespace is marked as terminating before anything in it goes.
	var cm corev1.ConfigMap
	key := client.ObjectKey{Namespace: s.Namespace, Name: v1alpha1.InstancesConfigMap}
	if err := s.Client.Get(ctx, key, &cm); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("confirm a deleted entry: %w", err)
	}
	if (seen == nil) != (cm.UID == "") || seen != nil && seen.ResourceVersion != cm.ResourceVersion {
		return nil, errStale
	}
	namespace, err := s.namespace(ctx)
	if err != nil {
		return nil, err
	}
	confirmed := slices.DeleteFunc(slices.Clone(unlist), func(c source.Change) bool {
		return namespace.UID == "" || namespace.DeletionTimestamp != nil ||
			seen == nil && c.Before.Annotations[v1alpha1.AnnotationNamespaceUID] != string(namespace.UID)
	})
	if len(confirmed) == 0 {
		s.missingUntil = now.Add(time.Minute)
	}
	return confirmed, nil
}

// namespace returns an empty one if it is gone.
func (s *Source) namespace(ctx context.Context) (*corev1.Namespace, error) {
	namespace := new(corev1.Namespace)
	if err := s.Client.Get(ctx, client.ObjectKey{Name: s.Namespace}, namespace); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("read namespace %s: %w", s.Namespace, err)
	}
	return namespace, nil
}

// withWarnings has each new fault in an entry told on the ConfigMap.
func (s *Source) withWarnings(changes []source.Change) []source.Change {
	cm := s.parsed
	for i, c := range changes {
		fault := c.After.Annotations[v1alpha1.AnnotationEntryError]
		if fault != "" && (c.Before == nil || fault != c.Before.Annotations[v1alpha1.AnnotationEntryError]) {
			changes[i].Written = func() { s.Events.Event(cm, corev1.EventTypeWarning, string(reason.InvalidEntry), fault) }
		}
	}
	return changes
}
