package bus_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/casement-project/casement/internal/bus"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// storedMessage is a message as a stream holds it, with what its body means.
type storedMessage struct {
	Subject string
	Header  nats.Header
	Data    []byte
	Event   json.RawMessage
}

func TestStoredEventsAreReadWhole(t *testing.T) {
	seen := map[string]bool{}
	for _, path := range must(filepath.Glob("testdata/stored/*.jsonl")) {
		for line := range bytes.Lines(must(os.ReadFile(path))) {
			var stored storedMessage
			check(json.Unmarshal(line, &stored))
			// Equal counts unknown fields, so a field that was dropped, renumbered or renamed shows.
			event := new(casementv1.Event)
			want := new(casementv1.Event)
			if err := protojson.Unmarshal(stored.Event, want); err != nil ||
				proto.Unmarshal(stored.Data, event) != nil || !proto.Equal(event, want) {
				t.Errorf("%s: %s reads as %v, not %s: %v", path, stored.Subject, event, stored.Event, err)
			}
			seen[bus.EventType(event)] = true
			// A host's history is found by subject, so old and new events must share theirs.
			if now := must(bus.EventMessage(bus.User(event.GetSender()), event)); now.Subject != stored.Subject || !reflect.DeepEqual(now.Header, stored.Header) {
				t.Errorf("%s: %s would now be sent as %s with %v", path, stored.Subject, now.Subject, now.Header)
			}
		}
	}
	bodies := new(casementv1.Event).ProtoReflect().Descriptor().Oneofs().ByName("body").Fields()
	for i := range bodies.Len() {
		if kind := string(bodies.Get(i).Name()); !seen[kind] {
			t.Errorf("no file in testdata/stored has a %s", kind)
		}
	}
}
