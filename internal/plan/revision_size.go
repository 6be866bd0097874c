package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/casement-project/casement/api/v1alpha1"
)

// maxRevisionBytes lets the ten revisions that a pool keeps, and five more that hosts still run, fit in one Secret.
const maxRevisionBytes = 64 << 10

var errRevisionTooBig = fmt.Errorf("a revision may be at most %d KiB", maxRevisionBytes>>10)

func checkRevisionSize(r *Revision, in Inputs) error {
	stored, err := json.Marshal(r)
	if err != nil || len(stored) <= maxRevisionBytes {
		return err
	}
	inputs, err := json.Marshal(in)
	if err != nil {
		return err
	}
	path, size := largestField(inputs)
	path = strings.Replace(path, ".hostSettings.", ".host.", 1)
	return fmt.Errorf("%w, and this one would be %d KiB: shorten %s, which is %d KiB", errRevisionTooBig, len(stored)>>10, path[1:], size>>10)
}

// largestField follows the largest field of each object down to one that is no object. It returns a path such as .proxy.noProxy.
func largestField(value json.RawMessage) (path string, size int) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(value, &fields) != nil || len(fields) == 0 {
		return "", len(value)
	}
	var largest string
	for name, field := range fields {
		if more := len(field) - len(fields[largest]); more > 0 || more == 0 && name < largest {
			largest = name
		}
	}
	path, size = largestField(fields[largest])
	return "." + largest + path, size
}

// validateRevisionSize finds a revision that is too big whatever the cluster. Resolve's other faults depend on the cluster.
func validateRevisionSize(spec v1alpha1.PoolSpec) error {
	spec.Network.Mode = v1alpha1.NetworkExternal
	in, err := NewInputs(spec, Cluster{}, "")
	if err == nil {
		_, err = Resolve(in)
	}
	if errors.Is(err, errRevisionTooBig) {
		return err
	}
	return nil
}
