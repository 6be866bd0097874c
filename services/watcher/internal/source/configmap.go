package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/inventory"
	"github.com/casement-project/casement/services/watcher/internal/cache"
)

// missingGrace is how long a ConfigMap may be gone before that removes anything: kubectl replace --force deletes it first.
const missingGrace = 30 * time.Second

// ConfigMap keeps WindowsHosts in step with windows-instances.
type ConfigMap struct {
	// Client reads with no cache.
	Client    client.Client
	Namespace string
	Instances *cache.Cache[*corev1.ConfigMap]
	Hosts     *cache.Cache[*v1alpha1.WindowsHost]
	Events    record.EventRecorder

	parsed *corev1.ConfigMap
	list   List
	// missingSince is when this watcher first saw no ConfigMap.
	missingSince time.Time
	// missingUntil is how long a ConfigMap that was found to be missing, not deleted, is not asked about again.
	missingUntil time.Time
}

// Report is what the fleet needs to know of the source.
type Report struct {
	// Unsettled is true while some entry's WindowsHost may be missing or out of date.
	Unsettled bool
	// Fault applies to every host that came from the ConfigMap.
	Fault reason.Finding
	// Wake is when time alone changes the report; zero for never.
	Wake time.Time
}

// Sync brings the hosts up to date. After an error the report still holds, and Sync should be called again soon.
func (s *ConfigMap) Sync(ctx context.Context, now time.Time) (Report, error) {
	cm := s.Instances.Get(v1alpha1.InstancesConfigMap)
	if err := s.parse(ctx, cm); err != nil {
		return Report{Unsettled: true}, err
	}
	if cm != nil {
		s.missingSince = time.Time{}
	} else if s.missingSince.IsZero() {
		s.missingSince = now
	}
	if due := s.missingSince.Add(missingGrace); cm == nil && now.Before(due) {
		fault := reason.SourceMissing.Findingf("ConfigMap %s/%s is gone; no node is removed for the first %s",
			s.Namespace, v1alpha1.InstancesConfigMap, missingGrace)
		return Report{Fault: fault, Wake: due}, nil
	}
	changes := Diff(s.list, s.Hosts.All(), now)
	report := Report{Unsettled: changes.Refused > 0}
	if len(changes.Unlist) > 0 {
		confirmed, err := s.confirm(ctx, cm, changes.Unlist, now)
		if err != nil {
			return Report{Unsettled: true}, err
		}
		if len(confirmed) < len(changes.Unlist) {
			report.Fault = reason.SourceMissing.Findingf("ConfigMap %s/%s went with its namespace, which removes no node", s.Namespace, v1alpha1.InstancesConfigMap)
		}
		// The new entries must not be stamped earlier than the deletions that came with them.
		if err := s.apply(ctx, confirmed); err != nil {
			return Report{Unsettled: true}, err
		}
	}
	err := s.apply(ctx, changes.List)
	report.Unsettled = report.Unsettled || err != nil
	return report, err
}

func (s *ConfigMap) parse(ctx context.Context, cm *corev1.ConfigMap) error {
	if cm == nil {
		s.parsed, s.list = nil, List{}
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
	s.parsed, s.list.Entries, s.missingUntil = cm, inventory.ParseConfigMap(cm), time.Time{}
	if len(s.list.Entries) > inventory.MaxHosts {
		s.Events.Eventf(cm, corev1.EventTypeWarning, string(reason.TooManyHosts),
			"%d entries are more than the limit of %d; new ones past it are ignored, and no node is removed meanwhile", len(s.list.Entries), inventory.MaxHosts)
	}
	return nil
}

// errStale is a lost race like any other: the watch brings the next round.
var errStale = apierrors.NewConflict(corev1.Resource("configmaps"), v1alpha1.InstancesConfigMap, errors.New("the watch is behind"))

// confirm returns those of the deletions that uncached reads show to be a person's doing.
func (s *ConfigMap) confirm(ctx context.Context, seen *corev1.ConfigMap, unlist []Change, now time.Time) ([]Change, error) {
	if seen == nil && now.Before(s.missingUntil) {
		return nil, nil
	}
	// The ConfigMap first: a namespace is marked as terminating before anything in it goes.
	var cm corev1.ConfigMap
	if err := s.Client.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: v1alpha1.InstancesConfigMap}, &cm); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("confirm a deleted entry: %w", err)
	}
	if (seen == nil) != (cm.UID == "") || seen != nil && seen.ResourceVersion != cm.ResourceVersion {
		return nil, errStale
	}
	namespace, err := s.namespace(ctx)
	if err != nil {
		return nil, err
	}
	confirmed := slices.DeleteFunc(slices.Clone(unlist), func(c Change) bool {
		return namespace.UID == "" || namespace.DeletionTimestamp != nil ||
			seen == nil && c.Before.Annotations[v1alpha1.AnnotationNamespaceUID] != string(namespace.UID)
	})
	if len(confirmed) == 0 {
		s.missingUntil = now.Add(time.Minute)
	}
	return confirmed, nil
}

// namespace returns an empty one if it is gone.
func (s *ConfigMap) namespace(ctx context.Context) (*corev1.Namespace, error) {
	namespace := new(corev1.Namespace)
	if err := s.Client.Get(ctx, client.ObjectKey{Name: s.Namespace}, namespace); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("read namespace %s: %w", s.Namespace, err)
	}
	return namespace, nil
}

// apply tries every change, whatever becomes of the others, and returns the first error.
func (s *ConfigMap) apply(ctx context.Context, changes []Change) error {
	var group errgroup.Group
	group.SetLimit(16)
	for _, c := range changes {
		group.Go(func() (err error) {
			was := ""
			if c.Before == nil {
				err = s.Hosts.Create(ctx, c.After)
			} else {
				was = c.Before.Annotations[v1alpha1.AnnotationEntryError]
				_, err = s.Hosts.Patch(ctx, c.Before, c.After)
			}
			if err != nil {
				return fmt.Errorf("write WindowsHost %s: %w", c.After.Name, err)
			}
			if fault := c.After.Annotations[v1alpha1.AnnotationEntryError]; fault != "" && fault != was {
				s.Events.Event(s.parsed, corev1.EventTypeWarning, string(reason.InvalidEntry), fault)
			}
			return nil
		})
	}
	return group.Wait()
}
