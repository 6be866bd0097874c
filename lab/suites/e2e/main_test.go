// Package e2e tests Casement from the outside, against a real API server and
// NATS, with simulated hosts.
package e2e

import (
	"testing"

	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

func TestMain(m *testing.M) { labtest.Main(m, lab.Options{}) }
