package openshift

import (
	"context"
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/services/watcher/internal/cluster"
)

type infrastructureAPI struct {
	client.WithWatch
	topology configv1.TopologyMode
}

func (a infrastructureAPI) Get(_ context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	into.(*configv1.Infrastructure).Status = configv1.InfrastructureStatus{
		ControlPlaneTopology: a.topology, APIServerInternalURL: "https://api.test",
		PlatformStatus: &configv1.PlatformStatus{Type: configv1.NonePlatformType},
	}
	return nil
}

func TestAHostedControlPlaneIsRefusedByName(t *testing.T) {
	read := func(topology configv1.TopologyMode) error {
		f := &flavor{API: cluster.API{Client: infrastructureAPI{topology: topology}}}
		_, err := f.readInfrastructure(t.Context())
		return err
	}
	if err := read(configv1.HighlyAvailableTopologyMode); err != nil {
		t.Error(err)
	}
	if err := read(configv1.ExternalTopologyMode); err == nil || !strings.Contains(err.Error(), "hosted control planes") {
		t.Errorf("got %v", err)
	}
}
