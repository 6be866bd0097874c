package azure

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/casement-project/casement/internal/inventory"
	"github.com/casement-project/casement/internal/openshift"
)

// MachineSet is what one asks of Azure.
type MachineSet struct {
	Name    string
	Windows bool
	Spec    machinev1.AzureMachineProviderSpec
}

// ReadMachineSets returns the MachineSets of a file of YAML or JSON. It passes over other objects.
func ReadMachineSets(r io.Reader) ([]MachineSet, error) {
	objects, err := inventory.ReadObjects(r)
	if err != nil {
		return nil, err
	}
	sets, err := findSets(objects)
	if err == nil && len(sets) == 0 {
		err = fmt.Errorf("found no MachineSet of %s", machinev1.GroupVersion)
	}
	return sets, err
}

func findSets(objects []json.RawMessage) (sets []MachineSet, err error) {
	for _, data := range objects {
		var head struct {
			APIVersion, Kind string
			Items            []json.RawMessage
		}
		if json.Unmarshal(data, &head) != nil {
			return nil, errors.New("it holds something that is not a Kubernetes object")
		}
		found, err := findSets(head.Items)
		if head.Kind == "MachineSet" && head.APIVersion == machinev1.GroupVersion.String() {
			found = make([]MachineSet, 1)
			found[0], err = readSet(data)
		}
		if err != nil {
			return nil, err
		}
		sets = append(sets, found...)
	}
	return sets, nil
}

func readSet(data []byte) (MachineSet, error) {
	var object machinev1.MachineSet
	err := json.Unmarshal(data, &object)
	set := MachineSet{Name: object.Name, Windows: object.Spec.Template.Labels[openshift.LabelOS] == "Windows"}
	if value := object.Spec.Template.Spec.ProviderSpec.Value; err == nil && value != nil {
		err = json.Unmarshal(value.Raw, &set.Spec)
	}
	// Azure's own portal writes "East US".
	set.Spec.Location = strings.ToLower(strings.ReplaceAll(set.Spec.Location, " ", ""))
	switch kind := set.Spec.Kind; {
	case err != nil:
	case kind != "" && kind != "AzureMachineProviderSpec":
		err = fmt.Errorf("its providerSpec is of kind %s, and only Azure's can be checked", kind)
	case set.Spec.VMSize == "" || set.Spec.Location == "":
		err = errors.New("spec.template.spec.providerSpec.value needs vmSize and location")
	case strings.Trim(set.Spec.Location, "abcdefghijklmnopqrstuvwxyz0123456789") != "":
		err = fmt.Errorf("the location %q is not a region's name, such as eastus", set.Spec.Location)
	}
	if err != nil {
		return set, fmt.Errorf("MachineSet %s: %w", set.Name, err)
	}
	return set, nil
}
