package install

import (
	"testing"
	"time"
)

const year = 365 * 24 * time.Hour

func TestACertificateIsDueOnlyWhenItLacksANameOrIsHalfSpent(t *testing.T) {
	start, names := time.Now(), []string{"nats.lab.test", "192.0.2.1", "2001:db8::1"}
	data, err := newAuthority("test", start)
	if err != nil {
		t.Fatal(err)
	}
	if err := issue(data, names, start); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		names []string
		age   time.Duration
		want  bool
	}{
		"new":             {names, 0, false},
		"a name fewer":    {names[:1], 4 * year, false},
		"another name":    {[]string{"nats.lab.test", "other.lab.test"}, 0, true},
		"another address": {[]string{"192.0.2.2"}, 0, true},
		"half spent":      {names, 6 * year, true},
		"expired":         {names, 11 * year, true},
	} {
		if got := due(data, c.names, start.Add(c.age)); got != c.want {
			t.Errorf("%s: due is %t", name, got)
		}
	}

	ca, later := string(data[caCertField]), start.Add(11*year)
	if err := issue(data, names, later); err != nil || due(data, names, later) || string(data[caCertField]) != ca {
		t.Errorf("renewing must give a good certificate under the same CA: %v", err)
	}
}
