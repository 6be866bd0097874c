// Package downloads is the lab's HTTPS server for payloads.
package downloads

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/casement-project/casement/lab/internal/pki"
)

// Server serves a directory under a CA of its own, and counts downloads.
type Server struct {
	CAFile string

	dir, url string
	server   *http.Server

	mu     sync.Mutex
	counts map[string]int
	// protected holds the credentials that each protected URL needs.
	protected map[string]credentials
}

type credentials struct{ user, password, query string }

// Listen serves on host:port until Close, keeping its files in dir.
func Listen(host string, port int, dir string) (*Server, error) {
	address, ca := fmt.Sprintf("%s:%d", host, port), pki.NewCA("casement-lab-downloads")
	s := &Server{CAFile: filepath.Join(dir, "ca.crt"), dir: dir, url: "https://" + address, counts: map[string]int{}}
	s.protected = map[string]credentials{}
	if err := errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(s.CAFile, ca.Cert, 0o644)); err != nil {
		return nil, err
	}
	listener, err := tls.Listen("tcp", address, &tls.Config{Certificates: []tls.Certificate{ca.Server(host).TLS()}})
	if err != nil {
		return nil, err
	}
	s.server = &http.Server{Handler: http.HandlerFunc(s.serve), ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = s.server.Serve(listener) }()
	return s, nil
}

// Close stops the server.
func (s *Server) Close() { _ = s.server.Close() }

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.counts[s.url+r.URL.Path]++
	want, protected := s.protected[s.url+r.URL.Path]
	s.mu.Unlock()
	if user, password, _ := r.BasicAuth(); protected && want != (credentials{user, password, r.URL.RawQuery}) {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	if strings.HasPrefix(r.URL.Path, tricklePath) {
		trickle(w, r)
		return
	}
	http.FileServer(http.Dir(s.dir)).ServeHTTP(w, r)
}

const tricklePath = "/trickle/"

// TrickleURL returns a URL that sends a byte each second, for ever.
func (s *Server) TrickleURL(name string) string { return s.url + tricklePath + name }

func trickle(w http.ResponseWriter, r *http.Request) {
	for seconds := time.Tick(time.Second); r.Context().Err() == nil; <-seconds {
		_, _ = w.Write([]byte{0})
		_ = http.NewResponseController(w).Flush()
	}
}

// Publish serves data under a file name, and returns its URL and SHA-256.
func (s *Server) Publish(name string, data []byte) (url, digest string, err error) {
	digest = fmt.Sprintf("%x", sha256.Sum256(data))
	path := "/" + digest[:12] + "/" + name
	s.mu.Lock()
	defer s.mu.Unlock()
	// A file that is there has this content already, and may be in mid-download.
	if _, err := os.Stat(s.dir + path); err == nil {
		return s.url + path, digest, nil
	}
	if err := os.MkdirAll(filepath.Dir(s.dir+path), 0o755); err != nil {
		return "", "", err
	}
	return s.url + path, digest, os.WriteFile(s.dir+path, data, 0o644)
}

// Protect serves a URL only to requests with this login and query. Any of them may be empty.
func (s *Server) Protect(url, user, password, query string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.protected[url] = credentials{user, password, query}
}

// Count returns how often a URL has been asked for.
func (s *Server) Count(url string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counts[url]
}

// TarGz packs files. The same files give the same bytes.
func TarGz(files map[string][]byte) ([]byte, error) {
	var out bytes.Buffer
	compressor, err := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	if err != nil {
		return nil, err
	}
	archive := tar.NewWriter(compressor)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(files[name]))}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(files[name]); err != nil {
			return nil, err
		}
	}
	err = errors.Join(archive.Close(), compressor.Close())
	return out.Bytes(), err
}
