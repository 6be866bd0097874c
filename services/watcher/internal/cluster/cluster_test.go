package cluster

import (
	"context"
	"errors"
	"testing"
)

type stubFlavor struct {
	Flavor
	found bool
	err   error
}

func (f *stubFlavor) Detect(context.Context) (bool, error) { return f.found, f.err }

func TestAClusterIsNeverTakenForAMoreGeneralFlavourAgain(t *testing.T) {
	special, general := new(stubFlavor), &stubFlavor{found: true}
	s := &session{better: []Flavor{special, general}}
	down := errors.New("down")
	for i, c := range []struct {
		answer  stubFlavor
		want    Flavor
		wantErr error
	}{
		{stubFlavor{err: down}, nil, down},
		{stubFlavor{}, general, nil},
		{stubFlavor{found: true}, special, nil},
		{stubFlavor{}, special, nil},
		{stubFlavor{err: down}, special, nil},
	} {
		*special = c.answer
		if err := s.detect(t.Context()); s.flavor != c.want || !errors.Is(err, c.wantErr) {
			t.Errorf("reading %d: got %v and the error %v", i, s.flavor, err)
		}
	}
}
