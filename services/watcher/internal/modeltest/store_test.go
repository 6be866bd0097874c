package modeltest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/casement-project/casement/services/watcher/internal/cache"
)

// store is one kind of object in the API server, and the watcher's cache of it.
type store[T cache.Object] struct {
	w *world
	// live is the API server's copy. Tests and machines edit it in place, and the watch brings that at the next tick.
	live    *map[string]T
	seen    map[string]T
	changed func(before, after T)
	// admit, if set, is called for each write of the watcher's that is about to be stored. after is nil for a deletion.
	admit func(before, after T)
}

func newStore[T cache.Object](w *world, live *map[string]T, changed, admit func(before, after T)) *store[T] {
	return &store[T]{w: w, live: live, seen: map[string]T{}, changed: changed, admit: admit}
}

func (s *store[T]) Get(name string) T { return s.seen[name] }
func (s *store[T]) All() map[string]T { return maps.Clone(s.seen) }

// watch brings every change that the watcher has not seen.
func (s *store[T]) watch() {
	var none T
	for _, name := range sortedKeys(s.seen) {
		if (*s.live)[name] == none {
			s.see(name)
		}
	}
	for _, name := range sortedKeys(*s.live) {
		if object := (*s.live)[name]; !reflect.DeepEqual(object, s.seen[name]) {
			s.bumpVersion(s.seen[name], object)
			s.see(name)
		}
	}
}

func (s *store[T]) bumpVersion(before, after T) {
	var none T
	s.w.version++
	after.SetResourceVersion(strconv.Itoa(s.w.version))
	if before != none && !sameSpec(before, after) {
		after.SetGeneration(max(after.GetGeneration(), before.GetGeneration()+1))
	}
}

func sameSpec[T cache.Object](a, b T) bool {
	spec := reflect.ValueOf(a).Elem().FieldByName("Spec")
	return !spec.IsValid() || reflect.DeepEqual(spec.Interface(), reflect.ValueOf(b).Elem().FieldByName("Spec").Interface())
}

func (s *store[T]) see(name string) {
	var none T
	before := s.seen[name]
	delete(s.seen, name)
	if object := (*s.live)[name]; object != none {
		s.seen[name] = object.DeepCopyObject().(T)
	}
	s.changed(before, s.seen[name])
}

var errAway = errors.New("the API server is away")

// write may be slow, may fail, or may be made and its answer lost. It is conditional on before's version.
func (s *store[T]) write(name string, before, after T) (T, error) {
	var none T
	w := s.w
	if w.unlucky() {
		w.runOtherWork()
	}
	if err := s.precondition(name, before); err != nil {
		return none, err
	}
	if w.refuse != nil {
		if err := w.refuse(cmp.Or(after, before)); err != nil {
			return none, err
		}
	}
	failed := w.unlucky()
	if failed && w.rand.IntN(4) > 0 {
		return none, errAway
	}
	s.commit(name, after)
	if failed {
		return none, errAway
	}
	s.see(name)
	return s.seen[name], nil
}

func (s *store[T]) precondition(name string, before T) error {
	var none T
	switch current := (*s.live)[name]; {
	case before == none && current != none:
		return apierrors.NewAlreadyExists(schema.GroupResource{}, name)
	case before != none && current == none:
		return apierrors.NewNotFound(schema.GroupResource{}, name)
	case before != none && current.GetResourceVersion() != before.GetResourceVersion():
		return apierrors.NewConflict(schema.GroupResource{}, name, errors.New("it has changed"))
	}
	return nil
}

func (s *store[T]) commit(name string, after T) {
	var none T
	before := (*s.live)[name]
	if s.admit != nil {
		s.admit(before, after)
	}
	s.w.writes++
	s.w.lastWrite = s.w.now
	if after == none && len(before.GetFinalizers()) > 0 {
		after = before.DeepCopyObject().(T)
		after.SetDeletionTimestamp(cmp.Or(before.GetDeletionTimestamp(), new(metav1.NewTime(s.w.now.Truncate(time.Second)))))
	}
	if after == none || after.GetDeletionTimestamp() != nil && len(after.GetFinalizers()) == 0 {
		delete(*s.live, name)
		return
	}
	s.bumpVersion(before, after)
	(*s.live)[name] = after
}

func (s *store[T]) Create(_ context.Context, object T) error {
	var none T
	object.SetUID(types.UID(s.w.id()))
	object.SetGeneration(1)
	object.SetCreationTimestamp(metav1.NewTime(s.w.now.Truncate(time.Second)))
	_, err := s.write(object.GetName(), none, object)
	return err
}

func (s *store[T]) Patch(_ context.Context, before, after T) (T, error) {
	return s.write(before.GetName(), before, after.DeepCopyObject().(T))
}

func (s *store[T]) UpdateStatus(_ context.Context, before, after T) (T, error) {
	return s.write(before.GetName(), before, stored(after))
}

func (s *store[T]) Delete(_ context.Context, object T) error {
	var none T
	_, err := s.write(object.GetName(), object, none)
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// stored loses what the API server loses: the fractions of a second, and empty lists.
func stored[T any](v T) (back T) {
	if err := json.Unmarshal(must(json.Marshal(v)), &back); err != nil {
		panic(err)
	}
	return back
}
