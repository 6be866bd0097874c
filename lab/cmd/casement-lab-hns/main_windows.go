// Command casement-lab-hns stands in for the Host Network Service on Wine hosts, behind wine/template/hns.c.
// It keeps objects and moves no packet. Its error codes, choice of addresses and refusals are guesses.
// It is a Windows binary because hcsshim's types build for no other system.
package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"strings"
	"sync"

	"github.com/casement-project/casement/lab/hns"
)

func main() {
	m := newModel()
	if err := m.restore(); err != nil {
		log.Fatal(err)
	}
	var mu sync.Mutex
	http.HandleFunc("GET /state", func(w http.ResponseWriter, _ *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		_, _ = w.Write(encode(m.summary()))
	})
	http.HandleFunc("POST /call", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		code, text := m.answer(parseCall(string(body)))
		fmt.Fprintf(w, "%x\n%s", uint32(code), text)
	})
	log.Fatal(http.ListenAndServe(hns.Address, nil))
}

// call is one function call that the DLL has passed on.
type call struct {
	// verb is Create, Query and so on, or for version 1 an HTTP method.
	verb string
	// kind is Network, Endpoint, Namespace, LoadBalancer or v1.
	kind string
	// target is an ID, or for version 1 a path.
	target string
	body   []byte
}

func parseCall(text string) call {
	var lines [4]string
	copy(lines[:], strings.SplitN(text, "\n", len(lines)))
	return call{verb: lines[0], kind: lines[1], target: strings.ToLower(lines[2]), body: []byte(strings.TrimSpace(lines[3]))}
}
