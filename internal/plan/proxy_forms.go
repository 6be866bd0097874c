package plan

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/casement-project/casement/api/v1alpha1"
)

var (
	// byProtocol is how Windows writes a proxy for each protocol: http=a:80;https=b:443.
	byProtocol = regexp.MustCompile(`(?i)^(http|https|ftp|socks)=`)
	// ipv4Wildcard is how Windows writes a network: 10.* or 192.168.*.*.
	ipv4Wildcard = regexp.MustCompile(`^((?:[0-9]{1,3}\.){1,3})\*(?:\.\*)*$`)
	// domainPattern is a name that Go can match, with an optional port.
	domainPattern = regexp.MustCompile(`^(\*?\.)?[\pL\pN_][-\pL\pN_.]*(:[0-9]+)?$`)
)

// proxyAsGoReadsIt respells a pool's proxy, which may be written as for Windows, for the Go programs that a host runs.
func proxyAsGoReadsIt(p v1alpha1.Proxy) (v1alpha1.Proxy, error) {
	httpProxy, httpErr := proxyURL("http", p.HTTPProxy, p.HTTPSProxy)
	httpsProxy, httpsErr := proxyURL("https", p.HTTPSProxy, p.HTTPProxy)
	noProxy, err := noProxyList(p.NoProxy)
	p.HTTPProxy, p.HTTPSProxy, p.NoProxy = httpProxy, httpsProxy, noProxy
	return p, errors.Join(httpErr, httpsErr, err)
}

// proxyURL reads one protocol's field. The other field may name both proxies. No error quotes a value, which may hold a password.
func proxyURL(protocol, field, otherField string) (string, error) {
	value := cmp.Or(strings.TrimSpace(field), proxyFor(protocol, otherField))
	if byProtocol.MatchString(value) {
		if value = proxyFor(protocol, value); value == "" {
			return "", fmt.Errorf("spec.proxy.%sProxy lists proxies by protocol, and none for %[1]s", protocol)
		}
	}
	if value == "" {
		return "", nil
	}
	if !strings.Contains(value, "://") {
		value = "http://" + value
	}
	u, err := url.Parse(value)
	switch {
	case err != nil || u.Hostname() == "" || strings.ContainsAny(u.Host, ",;=\"'"):
		return "", fmt.Errorf("spec.proxy.%sProxy must be one proxy, such as proxy:3128 or http://proxy:3128", protocol)
	case strings.HasSuffix(u.Path, ".pac") || strings.HasSuffix(u.Path, "/wpad.dat"):
		return "", fmt.Errorf("spec.proxy.%sProxy is a setup script, which the kubelet and containerd cannot run: name the proxy", protocol)
	}
	if _, err := strconv.ParseUint(cmp.Or(u.Port(), "80"), 10, 16); err != nil {
		return "", fmt.Errorf("spec.proxy.%sProxy has a port above 65535", protocol)
	}
	return value, nil
}

// proxyFor picks from a list by protocol. It is empty for any other text.
func proxyFor(protocol, list string) string {
	for _, item := range splitList(list) {
		if name, value, found := strings.Cut(item, "="); found && strings.EqualFold(name, protocol) {
			return value
		}
	}
	return ""
}

func splitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
}

// noProxyList returns a comma-separated list with no repeats.
func noProxyList(list string) (string, error) {
	var entries []string
	for _, typed := range splitList(list) {
		if isWindowsKeyword(typed) {
			continue
		}
		entry, understood := noProxyEntry(typed)
		if !understood {
			return "", fmt.Errorf("spec.proxy.noProxy: %q would match nothing: write a name, a domain such as .example.com, "+
				"an address, or a network such as 10.0.0.0/8", typed[strings.LastIndex(typed, "@")+1:])
		}
		entries = append(entries, entry)
	}
	return joinLists(entries...), nil
}

// isWindowsKeyword is true for the words of Windows' bypass list, which Go has no way to say.
func isWindowsKeyword(entry string) bool {
	return slices.Contains([]string{"<local>", "<-loopback>"}, strings.ToLower(entry))
}

func noProxyEntry(entry string) (respelt string, understood bool) {
	if _, rest, hasScheme := strings.Cut(entry, "://"); hasScheme {
		entry = rest
	}
	entry = strings.TrimSuffix(entry, "/")
	if match := ipv4Wildcard.FindStringSubmatch(entry); match != nil {
		octets := strings.Count(match[1], ".")
		entry = fmt.Sprintf("%s%s0/%d", match[1], strings.Repeat("0.", 3-octets), 8*octets)
	}
	if address, err := netip.ParseAddr(strings.Trim(entry, "[]")); err == nil && address.Zone() == "" {
		return strings.Trim(entry, "[]"), true
	}
	if len(entry) > 1 && entry[0] == '*' && entry[1] != '.' {
		entry = entry[1:] // Go takes a bare domain for itself and all below it.
	}
	_, _, networkErr := net.ParseCIDR(entry)
	_, addressErr := netip.ParseAddrPort(entry)
	return entry, entry == "*" || networkErr == nil || addressErr == nil || domainPattern.MatchString(entry)
}
