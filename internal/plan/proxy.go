package plan

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/casement-project/casement/api/v1alpha1"
)

// mergeProxy lays a pool's proxy over the cluster's, field by field. The result has only the three variables.
func mergeProxy(pool *v1alpha1.Proxy, cluster v1alpha1.Proxy) (v1alpha1.Proxy, error) {
	cluster.NoProxy = joinLists(cluster.NoProxy)
	switch {
	case pool == nil:
		return cluster, nil
	case pool.Disabled:
		return v1alpha1.Proxy{}, nil
	case *pool == v1alpha1.Proxy{} && cluster != v1alpha1.Proxy{}:
		return v1alpha1.Proxy{}, errors.New("spec.proxy is empty: remove it to use the cluster's proxy, or set spec.proxy.disabled to use none")
	}
	own, err := proxyAsGoReadsIt(*pool)
	if err != nil {
		return v1alpha1.Proxy{}, err
	}
	merged := v1alpha1.Proxy{
		HTTPProxy:  cmp.Or(own.HTTPProxy, cluster.HTTPProxy),
		HTTPSProxy: cmp.Or(own.HTTPSProxy, cluster.HTTPSProxy),
		NoProxy:    cmp.Or(own.NoProxy, cluster.NoProxy),
	}
	// The cluster's proxy comes with its exceptions.
	inherits := merged.HTTPProxy != own.HTTPProxy || merged.HTTPSProxy != own.HTTPSProxy
	if inherits {
		merged.NoProxy = joinLists(own.NoProxy, cluster.NoProxy)
	}
	return merged, nil
}

// joinLists joins comma-separated lists, leaving out repeats.
func joinLists(lists ...string) string {
	var all []string
	for item := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		if item = strings.TrimSpace(item); item != "" && !slices.Contains(all, item) {
			all = append(all, item)
		}
	}
	return strings.Join(all, ",")
}

// ProxyLogin holds the credentials for each of a pool's two proxies. Either may be nil.
type ProxyLogin struct {
	HTTP, HTTPS *url.Userinfo
	// Salt is the UID of their Secret.
	Salt string
}

// SetProxyLogin puts the credentials in the proxy's URLs, which is how the kubelet and containerd take them.
func (in *Inputs) SetProxyLogin(login ProxyLogin) error {
	if login == (ProxyLogin{}) {
		return nil
	}
	if in.Proxy.HTTPProxy == "" && in.Proxy.HTTPSProxy == "" {
		return errors.New("spec.proxy.secret is set, but neither the pool nor the cluster has a proxy")
	}
	in.salt = login.Salt
	in.Proxy.HTTPProxy = Credential{User: login.HTTP}.addTo(in.Proxy.HTTPProxy)
	in.Proxy.HTTPSProxy = Credential{User: login.HTTPS}.addTo(in.Proxy.HTTPSProxy)
	return nil
}

// CheckProxy checks the form of a cluster's three variables, and quotes none of them.
func CheckProxy(p v1alpha1.Proxy) error {
	if strings.ContainsFunc(p.HTTPProxy+p.HTTPSProxy+p.NoProxy, unicode.IsControl) {
		return errors.New("the proxy holds a line break or another control character")
	}
	for _, value := range []string{p.HTTPProxy, p.HTTPSProxy} {
		if u, err := url.Parse(value); value != "" && (err != nil || u.Host == "") {
			return errors.New("httpProxy and httpsProxy must be URLs such as http://proxy:3128")
		}
	}
	return nil
}

func validateProxy(p v1alpha1.Proxy) error {
	if strings.Contains(p.HTTPProxy+p.HTTPSProxy, "@") {
		return errors.New("spec.proxy has credentials in a URL: move them to the keys username and password of a Secret labelled " +
			v1alpha1.LabelUsableByPools + "=true, and name it in spec.proxy.secret")
	}
	if p.Disabled && p != (v1alpha1.Proxy{Disabled: true}) {
		return errors.New("spec.proxy.disabled cannot be used with another field of spec.proxy")
	}
	return nil
}
