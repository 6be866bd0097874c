package admin

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/internal/operate"
	"github.com/casement-project/casement/internal/pki"
)

const (
	selfSignedSecret = "casement-admin-self-signed"
	// maxAddresses bounds the list, in which those of past replicas sink and drop off.
	maxAddresses = 16
)

type certificateSource func(*tls.ClientHelloInfo) (*tls.Certificate, error)

// keepCertificate keeps the serving certificate current until ctx ends.
func keepCertificate(ctx context.Context, o Options, listening net.Addr) (certificateSource, error) {
	if o.CertFile == "" && o.KeyFile == "" {
		s := &selfSigned{Options: o, address: cmp.Or(o.Advertise, dialable(listening))}
		go s.keep(ctx)
		return s.get, nil
	}
	files, err := certwatcher.New(o.CertFile, o.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("--admin-cert-file and --admin-key-file: %w", err)
	}
	go func() {
		if err := files.Start(ctx); err != nil && ctx.Err() == nil {
			o.Log.Error("a new admin API certificate will need a restart", "error", err)
		}
	}()
	return files.GetCertificate, nil
}

func dialable(listening net.Addr) string {
	if tcp, ok := listening.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", strconv.Itoa(tcp.Port))
	}
	return listening.String()
}

// selfSigned shares one certificate between replicas through a Secret, and publishes its CA and this replica's address.
type selfSigned struct {
	Options
	address string
	current atomic.Pointer[tls.Certificate]
}

func (s *selfSigned) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if c := s.current.Load(); c != nil {
		return c, nil
	}
	return nil, errors.New("there is no certificate yet")
}

func (s *selfSigned) keep(ctx context.Context) {
	for last := ""; ctx.Err() == nil; {
		pause := time.Second
		settled, err := s.sync(ctx)
		switch {
		case settled:
			pause, last = 30*time.Second, ""
		case err != nil && err.Error() != last && ctx.Err() == nil:
			s.Log.Warn("cannot publish the admin API's certificate", "error", err)
			last = err.Error()
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

// sync is settled only by a read, because another replica's write may have crossed ours.
func (s *selfSigned) sync(ctx context.Context) (settled bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	secret, err := s.secret(ctx)
	if err != nil {
		return false, err
	}
	pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil || time.Now().After(pair.Leaf.NotAfter) {
		return false, fmt.Errorf("the certificate in Secret %s is damaged or has expired; delete the Secret to get a new one", selfSignedSecret)
	}
	s.current.Store(&pair)
	ca := string(pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: pair.Certificate[len(pair.Certificate)-1]}))

	var published corev1.ConfigMap
	if err := s.Client.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: operate.ConfigMap}, &published); client.IgnoreNotFound(err) != nil {
		return false, err
	}
	addresses := strings.Fields(published.Data[operate.AddressesKey])
	if !slices.Contains(addresses, s.address) {
		addresses = append([]string{s.address}, addresses[:min(len(addresses), maxAddresses-1)]...)
	} else if published.Data[operate.CAKey] == ca {
		return true, nil
	}
	// Unlike a create, an apply can be granted for one name alone.
	want := applycorev1.ConfigMap(operate.ConfigMap, s.Namespace).WithResourceVersion(published.ResourceVersion).
		WithData(map[string]string{operate.CAKey: ca, operate.AddressesKey: strings.Join(addresses, "\n")})
	if err := s.Client.Apply(ctx, want, client.FieldOwner("casement-watcher"), client.ForceOwnership); !apierrors.IsConflict(err) {
		return false, err
	}
	return false, nil
}

func (s *selfSigned) secret(ctx context.Context) (*corev1.Secret, error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: selfSignedSecret}, Type: corev1.SecretTypeTLS}
	if err := s.Client.Get(ctx, client.ObjectKeyFromObject(secret), secret); !apierrors.IsNotFound(err) {
		return secret, err
	}
	ca, err := pki.NewAuthority("casement-admin", time.Now())
	if err != nil {
		return nil, err
	}
	pair, err := pki.Issue(ca, []string{operate.ServerName(s.Namespace), "localhost", "127.0.0.1"}, time.Now())
	if err != nil {
		return nil, err
	}
	// The CA ends the chain, which is where sync finds it.
	secret.Data = map[string][]byte{corev1.TLSCertKey: slices.Concat(pair.Cert, ca.Cert), corev1.TLSPrivateKeyKey: pair.Key}
	if err := s.Client.Create(ctx, secret); !apierrors.IsAlreadyExists(err) {
		return secret, err
	}
	return secret, s.Client.Get(ctx, client.ObjectKeyFromObject(secret), secret)
}
