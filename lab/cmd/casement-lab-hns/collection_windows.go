package main

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/Microsoft/go-winio/pkg/guid"
	"github.com/Microsoft/hcsshim/hcn"
)

// collection answers the calls of version 2 for one kind of object. A handle is the object's ID.
type collection[T any] struct {
	objects map[string]*T
	// create checks and completes a new object.
	create func(id string, object *T) error
	// modify is nil for a kind that cannot be modified.
	modify func(object *T, request []byte) error
	remove func(id string)
}

func (k collection[T]) serve(c call) ([]byte, error) {
	switch object := k.objects[c.target]; {
	case c.verb == "Enumerate":
		return k.enumerate(c.body)
	case c.verb == "Create":
		return k.add(c.body)
	case object == nil:
		return nil, errNotFound
	case c.verb == "Open":
		return []byte(c.target), nil
	case c.verb == "Query":
		return encode(object), nil
	case c.verb == "Delete":
		k.remove(c.target)
		return nil, nil
	case c.verb == "Modify" && k.modify != nil:
		return nil, k.modify(object, c.body)
	}
	return nil, errUnsupported
}

func (k collection[T]) add(body []byte) ([]byte, error) {
	object, err := decode[T](body)
	if err != nil {
		return nil, err
	}
	id := newID()
	if err := k.create(id, &object); err != nil {
		return nil, err
	}
	k.objects[id] = &object
	return []byte(id), nil
}

// filter has pointers, since an empty ID must match nothing.
type filter struct{ ID, Name, VirtualNetwork *string }

func (k collection[T]) enumerate(body []byte) ([]byte, error) {
	query, err := decode[hcn.HostComputeQuery](body)
	var wanted filter
	if err == nil && query.Filter != "" {
		wanted, err = decode[filter]([]byte(query.Filter))
	}
	matches := func(want *string, have string) bool { return want == nil || strings.EqualFold(*want, have) }
	ids := []string{}
	for _, id := range slices.Sorted(maps.Keys(k.objects)) {
		var object struct{ Name, HostComputeNetwork string }
		_ = json.Unmarshal(encode(k.objects[id]), &object)
		if matches(wanted.ID, id) && matches(wanted.Name, object.Name) && matches(wanted.VirtualNetwork, object.HostComputeNetwork) {
			ids = append(ids, id)
		}
	}
	return encode(ids), err
}

// views converts each object, in the order of the IDs.
func views[T, V any](objects map[string]*T, view func(*T) V) []V {
	list := []V{}
	for _, id := range slices.Sorted(maps.Keys(objects)) {
		list = append(list, view(objects[id]))
	}
	return list
}

func newID() string {
	id, _ := guid.NewV4()
	return id.String()
}
