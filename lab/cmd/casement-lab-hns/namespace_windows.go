package main

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Microsoft/hcsshim/hcn"
)

const keptDetached = 20

func createNamespace(id string, n *hcn.HostComputeNamespace) error {
	n.Id = id
	return nil
}

// modifyNamespace adds and removes an endpoint.
func (m *model) modifyNamespace(n *hcn.HostComputeNamespace, body []byte) error {
	request, requestErr := decode[hcn.ModifyNamespaceSettingRequest](body)
	change, changeErr := decode[struct{ EndpointID string }](request.Settings)
	if err := errors.Join(requestErr, changeErr); err != nil {
		return err
	}
	switch e := m.endpoints[strings.ToLower(change.EndpointID)]; {
	case e == nil:
		return errNotFound
	case request.RequestType == hcn.RequestTypeAdd && e.HostComputeNamespace == "":
		n.Resources = append(n.Resources, resourceFor(e))
		e.HostComputeNamespace = n.Id
	case request.RequestType == hcn.RequestTypeRemove && e.HostComputeNamespace == n.Id:
		m.detach(e)
	default:
		return fmt.Errorf("cannot %s an endpoint that is in namespace %q", request.RequestType, e.HostComputeNamespace)
	}
	return nil
}

func (m *model) deleteNamespace(id string) {
	for _, e := range m.endpoints {
		if e.HostComputeNamespace == id {
			m.detach(e)
		}
	}
	delete(m.namespaces, id)
}

func resourceFor(e *hcn.HostComputeEndpoint) hcn.NamespaceResource {
	return hcn.NamespaceResource{Type: hcn.NamespaceResourceTypeEndpoint, Data: encode(hcn.NamespaceResourceEndpoint{Id: e.Id})}
}

// detach takes an endpoint out of its namespace, if it is in one.
func (m *model) detach(e *hcn.HostComputeEndpoint) {
	if n := m.namespaces[e.HostComputeNamespace]; n != nil {
		n.Resources = slices.DeleteFunc(n.Resources, func(r hcn.NamespaceResource) bool { return bytes.Equal(r.Data, resourceFor(e).Data) })
		m.detached = append(m.detached[max(0, len(m.detached)+1-keptDetached):], m.endpointSummary(e))
	}
	e.HostComputeNamespace = ""
}
