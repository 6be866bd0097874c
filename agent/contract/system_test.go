package contract

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"math/big"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/casement-project/casement/agent/host"
)

func TestTheMachineDescribesItself(t *testing.T) {
	m := onMachine(t)
	info, err := m.System.Info()
	m.must(err)
	for what, ok := range map[string]bool{
		"host name":     info.Hostname != "",
		"UUID":          regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`).MatchString(info.SMBIOSUUID),
		"boot":          info.BootID != "",
		"build":         slices.Contains([]uint32{17763, 20348, 26100}, info.Build),
		"patch level":   info.Patch > 0,
		"architecture":  info.Architecture == "amd64",
		"administrator": info.Administrator,
		"default route": slices.Contains(info.Addresses, info.DefaultRouteAddress),
		"addresses":     !slices.Contains(info.Addresses, "127.0.0.1"),
	} {
		if !ok {
			t.Errorf("wrong %s in %+v", what, info)
		}
	}
}

func (m *machine) wantListed(has func(context.Context, string) (bool, error), item string, want bool) {
	m.Helper()
	if got, err := has(m.Context(), item); got != want || err != nil {
		m.Errorf("listed is %t, want %t: %v", got, want, err)
	}
}

func TestAFirewallRuleIsKnownByItsWholeName(t *testing.T) {
	m := onMachine(t)
	const rule = "Casement contract (test)"
	t.Cleanup(func() { m.must(m.Firewall.Remove(context.Background(), rule)) })
	m.must(m.Firewall.Allow(t.Context(), host.FirewallRule{Name: rule, Port: 9}))
	m.wantListed(m.Firewall.Has, rule, true)
	m.wantListed(m.Firewall.Has, "Casement contract", false)
	m.must(m.Firewall.Remove(t.Context(), rule))
	m.wantListed(m.Firewall.Has, rule, false)
}

// rootCertificate always has the same name and serial number. Its key is thrown away.
func (m *machine) rootCertificate() string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	m.must(err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: name}, NotBefore: time.Now(), NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	m.must(err)
	m.Cleanup(func() { m.must(m.Roots.Remove(context.Background(), string(der))) })
	return string(der)
}

func TestRootCertificatesOfOneNameAndSerialNumberAreToldApart(t *testing.T) {
	m := onMachine(t)
	old, renewed := m.rootCertificate(), m.rootCertificate()
	m.must(m.Roots.Add(t.Context(), old))
	m.must(m.Roots.Add(t.Context(), old))
	m.wantListed(m.Roots.Has, old, true)
	m.wantListed(m.Roots.Has, renewed, false)
	m.must(m.Roots.Add(t.Context(), renewed))
	m.must(m.Roots.Remove(t.Context(), old))
	m.wantListed(m.Roots.Has, old, false)
	m.wantListed(m.Roots.Has, renewed, true)
}

// A machine on which Defender does not run has every exclusion from the start.
func TestADefenderExclusionComesAndGoes(t *testing.T) {
	m := onMachine(t)
	before, err := m.Exclusions.Has(t.Context(), scratch)
	m.must(err)
	m.must(m.Exclusions.Add(t.Context(), scratch))
	m.wantListed(m.Exclusions.Has, scratch, true)
	m.must(m.Exclusions.Remove(t.Context(), scratch))
	m.wantListed(m.Exclusions.Has, scratch, before)
}

func TestAMachineWideVariableIsUnsetOnce(t *testing.T) {
	m := onMachine(t)
	m.must(m.System.SetVariable("CASEMENT_CONTRACT", "value"))
	for _, want := range []bool{true, false} {
		if wasSet, err := m.System.UnsetVariable("Casement_Contract"); wasSet != want || err != nil {
			t.Errorf("it was set: %t, want %t: %v", wasSet, want, err)
		}
	}
}
