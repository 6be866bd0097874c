package kubernetes

import "testing"

func TestDNSIsItsServicesAddressOrElseTheTenth(t *testing.T) {
	for _, c := range []struct{ dns, api, want string }{
		{"10.96.0.53", "10.96.0.1", "10.96.0.53"},
		{"", "10.96.0.1", "10.96.0.10"},
		{"None", "fd00::1", "fd00::a"},
		{"", "", ""},
	} {
		if got, err := dnsAddress(c.dns, c.api); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%+v: got %q and the error %v", c, got, err)
		}
	}
}
